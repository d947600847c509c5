// The factorisation L D L' of a symmetric matrix that is sparse but for its last rows.
#pragma once

#include "constrained/sparse_rows.hpp"
#include "core/cholesky.hpp"

namespace mlopt::smooth {

/// There is no pivoting, which suits a quasi-definite matrix in any order: Vanderbei, "Symmetric
/// quasidefinite matrices", SIAM J. Optim. 5 (1995). The sparse part is computed a row at a time,
/// along the elimination tree: Davis, Direct Methods for Sparse Linear Systems, chapter 4.
class Ldl {
 public:
  /// Rows from `sparse_count` on form the dense tail. Its first `definite_count` rows are likely to
  /// be positive definite, and then go to the vectorised Cholesky factorisation.
  void start(Index size, Index sparse_count, Index definite_count);
  /// Adds to the current row, in a column up to the diagonal.
  void add(Index column, double value) {
    work_[column] += value;
    if (column < sparse_count_ && visited_[column] != row_) reach(column);
  }
  void end_row();
  /// Returns the number of negative pivots, or -1 if one is zero or not finite.
  Index finish();

  void solve(Values& values) const;

 private:
  void reach(Index column);
  void eliminate_definite_block();
  void solve_tail(double* values) const;

  Index sparse_count_ = 0;
  Index definite_count_ = 0;
  Index row_ = 0;
  /// The sparse columns of L. Each entry's `column` is its row.
  std::vector<std::vector<Entry>> columns_;
  Values pivots_;
  Values work_;
  std::vector<Index> visited_;
  /// The current row's pattern, as paths up the tree. The last is eliminated first.
  std::vector<Index> pattern_;
  /// The lower triangle of the tail's Schur complement, and then of its factor.
  Matrix tail_;
  Cholesky definite_;
  /// For each later row of the tail, the definite block's inverse times its part of that row.
  std::vector<Values> couplings_;
};

}  // namespace mlopt::smooth
