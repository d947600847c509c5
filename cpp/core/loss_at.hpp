// A `Loss` on vectors of predictions and targets. Class targets are -1 and 1.
#pragma once

#include "core/elementary.hpp"
#include "core/loss.hpp"

MLOPT_KERNELS_BEGIN

template <class Value>
class LossAt {
 public:
  using Values = Vector<Value>;

  MLOPT_INLINE LossAt(const Loss& loss, Values predictions, Values targets)
      : loss_(loss),
        signs_(loss.classifies ? targets : broadcast(Value{1})),
        residuals_(loss.classifies ? (predictions * targets) - static_cast<Value>(loss.anchor)
                                   : predictions - targets) {}

  [[nodiscard]] MLOPT_INLINE Values value() const {
    if (loss_.logistic) return Logistic<Values>{-residuals_}.integral();
    const Values excess = beyond_dead_zone(residuals_);
    const Values slope = bounded(excess * hardness());
    return slope * (excess - (static_cast<Value>(loss_.softness / 2) * slope));
  }

  /// With respect to the prediction. A margin exactly on a hinge's corner counts as short of it.
  [[nodiscard]] MLOPT_INLINE Values slope() const {
    if (loss_.logistic) return -signs_ * Logistic<Values>{-residuals_}.value();
    const Values slope = bounded(beyond_dead_zone(residuals_) * hardness());
    if (!loss_.classifies || loss_.smooth()) return signs_ * slope;
    return residuals_ <= 0 ? -signs_ : Values{};
  }

  /// The slope s at the prediction less `reach * (s - known)`: where a step that corrects a known
  /// slope will end. Such a step cannot overshoot, however long it is.
  [[nodiscard]] MLOPT_INLINE Values slope_after(Values known, Values reach) const {
    if (loss_.logistic) {
      const Logistic<Values> logistic{-residuals_};
      const Values change = (-signs_ * logistic.value()) - known;
      return known + (change / (1 + (reach * max(logistic.slope(), magnitude(change) / 2))));
    }
    const Values inverse = 1 / (reach + static_cast<Value>(loss_.softness + 1e-300));
    return signs_ * bounded(beyond_dead_zone(residuals_ + (reach * known * signs_)) * inverse);
  }

  /// How far a loss other than the logistic lies above the tangent with this slope.
  [[nodiscard]] MLOPT_INLINE Values above_tangent(Values slopes) const {
    return value() - (slopes * signs_ * residuals_) +
           (static_cast<Value>(loss_.dead_zone) * magnitude(slopes)) +
           (static_cast<Value>(loss_.softness / 2) * slopes * slopes);
  }

 private:
  [[nodiscard]] MLOPT_INLINE Value hardness() const {
    return loss_.softness > 0 ? static_cast<Value>(1 / loss_.softness)
                              : std::numeric_limits<Value>::max();
  }
  [[nodiscard]] MLOPT_INLINE Values beyond_dead_zone(Values residuals) const {
    const Values limit = broadcast(static_cast<Value>(loss_.dead_zone));
    return residuals - min(max(residuals, -limit), limit);
  }
  /// NaN stays NaN.
  [[nodiscard]] MLOPT_INLINE Values bounded(Values slopes) const {
    return min(broadcast(static_cast<Value>(loss_.greatest_slope)),
               max(broadcast(static_cast<Value>(loss_.least_slope)), slopes));
  }

  const Loss& loss_;
  Values signs_;
  Values residuals_;
};

MLOPT_KERNELS_END
