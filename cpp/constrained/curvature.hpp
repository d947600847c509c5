// Measurements of the Lagrangian's second derivatives at a point.
#pragma once

#include <optional>

#include "constrained/problem.hpp"

namespace mlopt::smooth {

/// What one direction p shows of the Hessian H.
struct Probe {
  /// The multiple of p that was stepped.
  double length = 0;
  /// p'Hp, and how far rounding may have moved it.
  double curvature = 0;
  double noise = 0;
  /// H p, if it came from derivatives.
  Values product;
  /// What the slope along p exceeds the gradient's by, if it came from values.
  double slope_error = 0;
  /// How far the Lagrangian rose over the step, if its value was taken there and the third
  /// derivative is slight. A coupling then needs one more value, and not two.
  std::optional<double> rise;
};

/// Uses the Hessians that are given, and differences for the rest. A probe starts at a small share
/// of the variables' lengths. It shrinks if it climbs far more than the step in question would
/// gain, and grows until it stands clear of the noise. All stay in the bounds.
class Curvature {
 public:
  struct Extents {
    Values lengths;
    /// No probe goes beyond this.
    Values reach;
    /// d'Bd, for the step that is in question.
    double gain;
  };

  /// The Lagrangian is the sum of the rows times `weights`.
  Curvature(Problem& problem, const Point& point, Values weights, Extents extents);

  [[nodiscard]] const Values& lengths() const { return lengths_; }
  /// If not, second differences of the values are cheaper and more accurate than products.
  [[nodiscard]] bool has_gradients() const {
    return problem_.has_jacobians() || problem_.has_all_hessians();
  }
  [[nodiscard]] bool has_some_hessian() const { return problem_.has_some_hessian(); }
  [[nodiscard]] bool has_all_hessians() const { return problem_.has_all_hessians(); }
  /// Hands over the sum of the given Hessians, after which there can be no more probes.
  SparseRows take_given() { return std::move(given_); }

  Probe from_gradients(const Values& direction);
  Probe from_values(const Values& direction);
  /// p'Hq, for two directions with their probes from values.
  double coupling(const Values& p, const Probe& first, const Values& q, const Probe& second);
  /// Whether a curvature is clear, and would change the values visibly within the reach.
  [[nodiscard]] bool matters(const Probe& probe, const Values& direction) const;

 private:
  using Method = Probe (Curvature::*)(const Values&, double);

  Probe with_clear_signal(Method method, const Values& direction, double signal);
  Probe gradients_over(const Values& direction, double length);
  Probe values_over(const Values& direction, double length);
  /// The nearest point from which both multiples of the step stay within the bounds.
  [[nodiscard]] Values origin_for(const Values& step, double back, double forth) const;
  double lagrangian(const Values& x);
  Values gradient(const Values& x);

  Problem& problem_;
  const Point& point_;
  Values weights_;
  Values lengths_;
  Values reach_;
  SparseRows given_;
  /// Of the rows whose Hessians are not given: the gradient, and its rounding.
  Values gradient_;
  Values gradient_noise_;
  double value_noise_ = 0;
  /// The greatest s'Hs of a probe s.
  double greatest_rise_ = 0;
};

}  // namespace mlopt::smooth
