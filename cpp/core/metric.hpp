// An approximate Hessian, for preconditioning.
#pragma once

#include "core/cholesky.hpp"

namespace mlopt {

class Metric {
 public:
  Metric() = default;
  /// The diagonal is positive. `lower`, if it has rows, gives the entries under it.
  explicit Metric(Values diagonal, const Matrix& lower = {});

  [[nodiscard]] bool empty() const { return diagonal_.empty(); }
  [[nodiscard]] double diagonal(Index i) const { return diagonal_[i]; }

  [[nodiscard]] Values solve(Values values) const;
  /// Turns standard normal values into ones whose covariance is the inverse of the matrix.
  [[nodiscard]] Values colour(Values values) const;

 private:
  Values diagonal_;
  Cholesky factor_;
};

}  // namespace mlopt
