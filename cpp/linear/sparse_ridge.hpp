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
  /// The work ends once a solution's norm passes this, with the matrix scaled to a unit diagonal.
  /// It applies to the first right side.
  double longest_first;
};

/// For each right side: its solution, the iterations that it took, and its residual.
struct SparseSolutions {
  Matrix solutions;
  Values iterations;
  Matrix residuals;
};

/// Solves the normal equations to the rounding level, for each row of `right_sides`. If it ends
/// early, the rest have no `iterations`.
SparseSolutions solve_sparse_ridge(const SparseRidge& problem, const Matrix& right_sides,
                                   Index max_iterations);

}  // namespace mlopt
