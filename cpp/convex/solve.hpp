// Fits convex linear models: chooses the solvers by the problem's shape, and reports a proved gap.
#pragma once

#include <string>
#include <vector>

#include "convex/provider.hpp"
#include "core/matrix.hpp"
#include "core/progress.hpp"

namespace mlopt {

struct ConvexOptions {
  /// The duality gap that is allowed, as a share of the objective.
  double tolerance = 0;
  /// Newton steps and sweeps, for each problem. With 0, the start is only assessed.
  Index max_steps = 0;
};

/// Of several problems on the same rows, such as each class against the rest. Their gaps and
/// histories are summed, and the status is the worst.
struct ConvexReport {
  /// A row for each output of each problem: the coefficients, and then the intercept.
  Matrix models;
  /// One for each problem.
  Values objectives;
  double gap = 0;
  Status status = Status::converged;
  std::string method;
  Values history;
  /// For a single problem, if the provider keeps them: each row's c u in the dual solution.
  Values row_slopes;
};

/// `starts` are laid out as the report's models. Both are in the provider's units.
ConvexReport solve_convex(const ConvexProvider& provider, const std::vector<Objective>& objectives,
                          const Matrix& starts, const ConvexOptions& options,
                          const Observer& observer);

}  // namespace mlopt
