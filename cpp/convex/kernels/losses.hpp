// The losses of one prediction, on vectors of rows. Each shape is a class that gives its value,
// slope, curvature and conjugate at `residual + change`. `with_loss` picks the class.
#pragma once

#include <limits>

#include "convex/passes.hpp"
#include "core/elementary.hpp"

MLOPT_KERNELS_BEGIN

template <class Value>
class PiecewiseLoss {
 public:
  using Lanes = Vector<Value>;

  /// The change is added last, so that it keeps its digits beside the dead zone's edge.
  MLOPT_INLINE PiecewiseLoss(const Loss& loss, Lanes residual, Lanes change)
      : loss_(loss),
        above_((residual - static_cast<Value>(loss.dead_zone)) + change),
        below_((residual + static_cast<Value>(loss.dead_zone)) + change) {}

  [[nodiscard]] MLOPT_INLINE Lanes residual() const { return (above_ + below_) / 2; }

  [[nodiscard]] MLOPT_INLINE Lanes value(double softness) const {
    const Lanes steepness = bounded(excess() * hardness(softness));
    return steepness * (excess() - (static_cast<Value>(softness / 2) * steepness));
  }

  /// A margin exactly on a hinge's corner counts as short of it.
  [[nodiscard]] MLOPT_INLINE Lanes slope(double softness) const {
    if (!loss_.classifies || softness > 0) return bounded(excess() * hardness(softness));
    return above_ <= 0 ? broadcast(Value{-1}) : Lanes{};
  }

  [[nodiscard]] MLOPT_INLINE Lanes curvature(const Smoothing& smoothing) const {
    const Value full = hardness(smoothing.softness);
    const Lanes free = excess() * full;
    const Lanes to_edge = max(min(-above_, below_), Lanes{}) * full;
    const Lanes distance = magnitude(free - bounded(free)) + to_edge;
    if (smoothing.damping == 0) return distance > 0 ? Lanes{} : broadcast(full);
    const Lanes far = 1 + (distance * (1 / smoothing.typical_slope));
    return distance > 0 ? (smoothing.damping * full) / (far * far) : broadcast(full);
  }

  [[nodiscard]] MLOPT_INLINE Lanes conjugate(Lanes slope) const {
    return (static_cast<Value>(loss_.dead_zone) * magnitude(slope)) +
           (static_cast<Value>(loss_.softness / 2) * slope * slope);
  }

  /// The slope s at the residual less `reach * (s - known)`: where a step that corrects a known
  /// slope will end. Such a step cannot overshoot, however long it is.
  [[nodiscard]] MLOPT_INLINE Lanes slope_after(Lanes known, Lanes reach) const {
    const Lanes inverse = 1 / (reach + static_cast<Value>(loss_.softness + 1e-300));
    return bounded(excess(reach * known) * inverse);
  }

 private:
  [[nodiscard]] MLOPT_INLINE static Value hardness(double softness) {
    return softness > 0 ? static_cast<Value>(1 / softness) : std::numeric_limits<Value>::max();
  }
  /// Beyond the dead zone. Here and below, NaN stays NaN.
  [[nodiscard]] MLOPT_INLINE Lanes excess(Lanes shift = Lanes{}) const {
    return max(Lanes{}, above_ + shift) + min(Lanes{}, below_ + shift);
  }
  [[nodiscard]] MLOPT_INLINE Lanes bounded(Lanes slopes) const {
    return min(broadcast(static_cast<Value>(loss_.greatest_slope)),
               max(broadcast(static_cast<Value>(loss_.least_slope)), slopes));
  }

  const Loss& loss_;
  Lanes above_;
  Lanes below_;
};

/// log(1 + e^-r). It has no corners to smooth.
template <class Value>
class LogisticLoss {
 public:
  using Lanes = Vector<Value>;

  MLOPT_INLINE LogisticLoss(const Loss& /*loss*/, Lanes residual, Lanes change)
      : logistic_{-(residual + change)} {}
  /// With e^-|residual| worked out already.
  MLOPT_INLINE LogisticLoss(Lanes residual, Lanes small) : logistic_{-residual, small} {}

  [[nodiscard]] MLOPT_INLINE Lanes residual() const { return -logistic_.x; }
  [[nodiscard]] MLOPT_INLINE Lanes value(double /*softness*/) const { return logistic_.integral(); }
  [[nodiscard]] MLOPT_INLINE Lanes slope(double /*softness*/) const { return -logistic_.value(); }
  [[nodiscard]] MLOPT_INLINE Lanes curvature(const Smoothing& /*smoothing*/) const {
    return logistic_.slope();
  }

  /// q log q + (1 - q) log(1 - q), for the probability q = -slope.
  [[nodiscard]] MLOPT_INLINE static Lanes conjugate(Lanes slope) {
    const Lanes q = max(-slope, broadcast(1e-300));
    const Lanes rest = max(1 + slope, broadcast(1e-300));
    return (slope * log_one_plus_any(rest / q)) - (rest * log_one_plus_any(q / rest));
  }

  /// One damped Newton step towards the slope that `PiecewiseLoss` describes.
  [[nodiscard]] MLOPT_INLINE Lanes slope_after(Lanes known, Lanes reach) const {
    const Lanes change = -logistic_.value() - known;
    return known + (change / (1 + (reach * max(logistic_.slope(), magnitude(change) / 2))));
  }

 private:
  Logistic<Lanes> logistic_;
};

/// Calls `action(shape, signs)` for some predictions and their changes. Class targets are -1 and 1.
/// The shape's slopes are with respect to the residual: times `signs`, they are the prediction's.
template <class Lanes, class Action>
MLOPT_INLINE auto with_loss(const Loss& loss, Lanes predictions, Lanes changes, Lanes targets,
                            const Action& action) {
  using Value = ValueOf<Lanes>;
  const Lanes signs = loss.classifies ? targets : broadcast(Value{1});
  const Lanes residuals = loss.classifies
                              ? (predictions * targets) - static_cast<Value>(loss.anchor)
                              : predictions - targets;
  if (loss.piecewise())
    return action(PiecewiseLoss<Value>(loss, residuals, signs * changes), signs);
  return action(LogisticLoss<Value>(loss, residuals, signs * changes), signs);
}

/// How far a loss of this value lies above its tangent with this slope, by Fenchel and Young.
template <class Shape>
MLOPT_INLINE Doubles above_tangent(const Shape& shape, Doubles value, Doubles slope) {
  return max(value + shape.conjugate(slope) - (slope * shape.residual()), Doubles{});
}

MLOPT_KERNELS_END
