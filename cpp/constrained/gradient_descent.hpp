// Steps against the gradient, with the same evidence for a success as the SQP method's.
#pragma once

#include "constrained/report.hpp"

namespace mlopt::smooth {

struct DescentRule {
  /// What the gradient is multiplied by, or 0 for a line search.
  double step = 0;
  /// The share of the last move that is added to the next.
  double momentum = 0;
};

struct DescentReport {
  /// It holds the best point seen, and no certificate.
  Report report;
  double gradient_norm = 0;
  /// The start and the point after each step, end to end, up to ten million values.
  Values path;
};

/// For a problem with no constraints. Throws `std::invalid_argument` if the start is not finite.
DescentReport descend_gradient(Problem& problem, const Values& start, DescentRule rule,
                               const Options& options);

}  // namespace mlopt::smooth
