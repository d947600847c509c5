// What the solvers of one problem share, as they take over from each other.
#pragma once

#include "convex/gap.hpp"
#include "core/progress.hpp"

namespace mlopt {

struct Run {
  const Objective& objective;
  Incumbent best;
  Progress& progress;
  Index steps_left;
  /// A run that only looks for a start ends when a step promises less than this share.
  double enough_promise = 0;
  /// There is no optimum, because some direction separates rows of one class from the others.
  bool separable = false;

  [[nodiscard]] bool over() const {
    return best.proved() || separable || steps_left <= 0 || progress.stopped();
  }

  void count_step(const char* stage, double value) {
    --steps_left;
    progress.step(stage, value);
  }
};

}  // namespace mlopt
