// The Cholesky factorisation in float64.
#pragma once

#include "core/matrix.hpp"
#include "core/vectors.hpp"

namespace mlopt {

/// A = U'U, with U upper triangular.
class Cholesky {
 public:
  Cholesky() = default;

  /// `entry(i, j)` is asked for j >= i. The diagonal is positive.
  template <class Entry>
  Cholesky(Index size, const Entry& entry) : upper_(size, round_up(size, 16) + 8) {
    for (Index i = 0; i < size; ++i) {
      for (Index j = i; j < size; ++j) upper_[i][j] = entry(i, j);
    }
    factorise();
  }

  [[nodiscard]] Index size() const { return upper_.rows(); }
  /// U. What lies below its diagonal means nothing.
  [[nodiscard]] const Matrix& upper() const { return upper_; }
  /// False if rounding left some pivot with nothing. Up to `largest_own`, its diagonal entry was
  /// then added once more, and the factor can still precondition.
  [[nodiscard]] bool exact() const { return exact_; }

  /// Becomes the factor of A without this row and column.
  void remove(Index place);

  [[nodiscard]] Values solve(Values values) const;
  /// Solves U x = values.
  [[nodiscard]] Values substitute_back(Values values) const;

 private:
  /// LAPACK's threads go on spinning beside ours, for longer than a smaller matrix takes.
  static constexpr Index largest_own = 1024;

  void factorise();

  /// Padded, so that vectors can be loaded and columns share no cache set.
  Matrix upper_;
  bool exact_ = true;
};

}  // namespace mlopt
