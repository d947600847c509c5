// Ridge regression on sparse rows whose Gram matrix would be too large.
#pragma once

#include <vector>

#include "core/matrix.hpp"
#include "core/vectors.hpp"

namespace mlopt {

struct SparseRidge {
  Table table;
  Weights weights;
  /// What is subtracted from each column.
  Values means;
  /// The preconditioner.
  Values diagonal;
  double penalty;
};

/// For each right side: its solution, the iterations that it took, and its residual's norm.
struct SparseSolutions {
  Matrix solutions;
  Values iterations;
  Values residuals;
};

/// Solves the normal equations to the rounding level, for each row of `right_sides`.
SparseSolutions solve_sparse_ridge(const SparseRidge& problem, const Matrix& right_sides,
                                   Index max_iterations);

}  // namespace mlopt
