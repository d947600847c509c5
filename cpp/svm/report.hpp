// What the kernel machines' solver takes and returns.
#pragma once

#include "core/progress.hpp"
#include "core/vectors.hpp"

namespace mlopt {

struct SupportProblem {
  Values targets;
  /// C times each row's weight.
  Values limits;
  double epsilon = 0;
  /// The duality gap that is allowed, as a share of the objective.
  double tolerance = 0;
  Index max_iterations = 0;
};

struct SupportReport {
  /// The dual coefficient of each row.
  Values coefficients;
  double intercept = 0;
  double objective = 0;
  double gap = 0;
  Index iterations = 0;
  Status status = Status::converged;
  const char* method = "";
};

}  // namespace mlopt
