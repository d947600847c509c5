// The penalty on one coefficient.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/vectors.hpp"

namespace mlopt {

/// The elastic net, R(w) = ridge w^2 / 2 + lasso |w|. Either part may be 0.
struct Penalty {
  double ridge = 0;
  double lasso = 0;

  [[nodiscard]] bool none() const { return ridge == 0 && lasso == 0; }

  [[nodiscard]] double value(double w) const { return (ridge / 2 * w * w) + (lasso * std::abs(w)); }

  /// R(w + step) - R(w) less the ridge's part, without cancellation if the step is tiny.
  [[nodiscard]] double lasso_change(double w, double step) const {
    if (w * (w + step) > 0) return lasso * (w > 0 ? step : -step);
    return lasso * (std::abs(w + step) - std::abs(w));
  }

  /// The proximal step: the d that minimises slope d + curvature d^2 / 2 + lasso |w + d|. The
  /// ridge's part is in the slope and the curvature. It is exactly -w if the minimum is at 0.
  [[nodiscard]] double proximal_step(double w, double slope, double curvature) const {
    return std::clamp(-w, -(slope + lasso) / curvature, -(slope - lasso) / curvature);
  }

  /// The subgradient at w that is nearest to `slope`.
  [[nodiscard]] double nearest_subgradient(double w, double slope) const {
    return w == 0 ? std::clamp(slope, -lasso, lasso) : (ridge * w) + std::copysign(lasso, w);
  }

  /// The c that minimises the sum of R(v - c) over n values: the median of those and of n + 1
  /// points about their mean (Li and Osher, 2009). With no lasso, it is the mean.
  [[nodiscard]] double best_shift(Values values) const {
    const auto n = std::ssize(values);
    const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(n);
    if (lasso == 0) return mean;
    const double spacing = lasso / ((ridge * static_cast<double>(n)) + (1e-100 * lasso));
    for (Index i = 0; i <= n; ++i)
      values.push_back(mean + (spacing * static_cast<double>(n - (2 * i))));
    std::nth_element(values.begin(), values.begin() + n, values.end());
    return values[n];
  }

  /// The conjugate R* is finite for slopes up to this size.
  [[nodiscard]] double steepest() const { return ridge > 0 ? HUGE_VAL : lasso; }

  /// R(w) + R*(slope) - slope w, where R*(s) = max(|s| - lasso, 0)^2 / (2 ridge). It is written as
  /// a sum of terms that are not negative.
  [[nodiscard]] double above_tangent(double w, double slope) const {
    const double held = std::clamp(slope, -lasso, lasso);
    const double excess = (ridge * w) - (slope - held);
    return (ridge > 0 ? excess * excess / (2 * ridge) : 0) + ((lasso * std::abs(w)) - (held * w));
  }
};

}  // namespace mlopt
