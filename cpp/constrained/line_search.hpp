// Moves that lower the merit function f + sum(weight * violation).
#pragma once

#include <optional>

#include "constrained/planner.hpp"

namespace mlopt::smooth {

class Merit {
 public:
  Merit(const Box& limits, Values weights) : limits_(&limits), weights_(std::move(weights)) {}

  /// Powell's rule: a weight is at least its multiplier, and falls towards it by steps.
  void follow(const Planner& planner);
  /// A Hessian that is indefinite across the constraints can give a step that raises the objective
  /// by more than the multipliers say. The weights must then make up for it.
  void ensure_descent(double slope, const Values& values, const Values& linearised);

  [[nodiscard]] double penalty(const Values& values) const;
  /// Minus infinity if a value at `to` is not finite.
  [[nodiscard]] double decrease(const Point& from, const Point& to) const;
  /// Whether the violation at `to` is little more than the Jacobian at `from` predicts.
  [[nodiscard]] bool is_nearly_linear(const Point& from, const Point& to) const;
  [[nodiscard]] double noise(const Point& point) const;

 private:
  const Box* limits_;
  Values weights_;
};

/// Backtracking with a second-order correction. Nocedal and Wright, Numerical Optimization,
/// sections 15.6 and 18.3.
class LineSearch {
 public:
  struct Outcome {
    /// Differentiated. Nothing if no step was good enough, or if the plan must be made again.
    std::optional<Point> point;
    bool plan_again = false;
    /// Whether the decrease stands clear of the noise.
    bool significant = false;
  };

  explicit LineSearch(Problem& problem)
      : problem_(problem), merit_(problem.limits(), Values(problem.rows())) {}

  Outcome search(const Point& from, Planner& planner);
  /// The end of the whole step, without its derivatives, if it is no worse.
  std::optional<Point> finish(const Point& from, const Planner& planner);

 private:
  /// If only the constraints' curvature spoils a step, bends it back onto them. Returns that
  /// correction, or zeros if `to` stays. `linear` has the values that the Jacobian predicts there.
  Values correct(const Point& from, Point& to, const Values& linear, const Planner& planner);

  Problem& problem_;
  Merit merit_;
  /// The longest first trial, in the scales. It grows while the constraints stay nearly linear,
  /// since away from them the merit function may have no minimum.
  double radius_ = 0;
};

}  // namespace mlopt::smooth
