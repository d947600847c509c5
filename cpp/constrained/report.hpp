// The options and the report of the solvers of smooth problems.
#pragma once

#include "constrained/problem.hpp"

namespace mlopt::smooth {

/// Sees the steps so far, the objective and the point. Returns true to stop.
using PointObserver = std::function<bool(Index, double, const Values&)>;

struct Options {
  double tol = 0;
  Index max_iter = 0;
  /// The variables' typical lengths, or nothing.
  Values scales;
  PointObserver observer;
};

struct Certificate {
  /// These three have an entry for each row and then each bound.
  Values multipliers;
  std::vector<bool> active;
  /// The constraints that are broken, or that hold a broken one back.
  std::vector<bool> conflicting;
  double stationarity = HUGE_VAL;
  double feasibility = HUGE_VAL;
  double multiplier_signs = HUGE_VAL;
  double complementarity = HUGE_VAL;
  double predicted_decrease = HUGE_VAL;

  /// For a point that was judged without its objective.
  void forget_optimality() {
    stationarity = multiplier_signs = complementarity = predicted_decrease = HUGE_VAL;
  }

  /// For a point that has no derivatives.
  static Certificate unknown(Index constraints) {
    const std::vector<bool> none(constraints);
    return {.multipliers = Values(constraints, NAN), .active = none, .conflicting = none};
  }
};

struct Report {
  Ending ending = Ending::stalled;
  Values x;
  double objective = 0;
  /// The objective after each step.
  Values history;
  Certificate certificate;
  bool dense = true;

  void set_point(const Point& point) {
    x = point.x;
    objective = point.objective;
  }

  /// Returns whether the observer asks to stop.
  bool record_step(const Point& point, const PointObserver& observer) {
    set_point(point);
    history.push_back(objective);
    return observer && observer(std::ssize(history), objective, x);
  }
};

}  // namespace mlopt::smooth
