// Ridge regression on sparse rows whose Gram matrix would be too large.
#pragma once

#include <vector>

#include "core/conjugate_gradients.hpp"

namespace mlopt {

struct SparseRidge {
  Table table;
  Weights weights;
  /// What is subtracted from each column.
  std::vector<double> means;
  /// Of the normal equations, penalty included.
  std::vector<double> diagonal;
  double penalty;

  /// The matrix of the normal equations times a vector, in one pass.
  [[nodiscard]] std::vector<double> operator()(const std::vector<double>& vector) const;

  /// Runs to the rounding level. The second value is the norm of the residual.
  [[nodiscard]] std::pair<IterativeSolution, double> solve(const std::vector<double>& right_side,
                                                           Index max_iterations) const;
};

}  // namespace mlopt
