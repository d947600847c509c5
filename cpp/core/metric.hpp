// An approximate Hessian, for preconditioning.
#pragma once

#include "core/matrix.hpp"
#include "core/vectors.hpp"

namespace mlopt {

/// LAPACK is not used: its threads would go on spinning beside ours.
class Metric {
 public:
  Metric() = default;
  /// The diagonal is positive. `lower`, if it has rows, gives the entries under it.
  explicit Metric(Values diagonal, Matrix lower = {});

  [[nodiscard]] bool empty() const { return diagonal_.empty(); }
  [[nodiscard]] double diagonal(Index i) const { return diagonal_[i]; }

  [[nodiscard]] Values solve(Values values) const;
  /// Turns standard normal values into ones whose covariance is the inverse of the matrix.
  [[nodiscard]] Values colour(Values values) const;

 private:
  Values diagonal_;
  /// Lower triangular, with the reciprocals of its diagonal.
  Matrix factor_;
};

}  // namespace mlopt
