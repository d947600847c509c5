// How far a point is from a solution, judged by the Newton step that the planner holds.
#pragma once

#include "constrained/planner.hpp"
#include "constrained/report.hpp"

namespace mlopt::smooth {

/// The worst violation beyond rounding, over what its row changes by across the variables' lengths.
double infeasibility(const Subproblem& subproblem, const Units& units);

/// What a step would gain: d'Bd along the constraints, and to first order by closing their gaps.
struct Gain {
  double along = 0;
  double across = 0;

  [[nodiscard]] double total() const { return along + across; }
  /// A measure that is proportional to the step. The gain along the constraints is of second order,
  /// so its square root counts.
  [[nodiscard]] double relative_to(double unit) const;
};

Gain gain_of(const Subproblem& subproblem, const Step& step);

/// The largest move of a variable beyond its rounding, in these lengths.
double relative_move(const Step& step, const Point& point, const Values& lengths);

/// The least gain that the Lagrangian's values could show.
double hidden_gain(const Point& point, const Step& step);

/// Shares out the step's size among its causes: moving along the active constraints, letting some
/// go, and closing the gaps to others.
Certificate certify(const Planner& planner, const Units& units, double tol,
                    const std::function<double(const Step&)>& size_of);

}  // namespace mlopt::smooth
