// Small dense linear algebra: plane rotations and symmetric eigenvalues.
#pragma once

#include <cmath>

#include "core/matrix.hpp"
#include "core/vectors.hpp"

namespace mlopt::smooth {

inline double dot(const double* left, const double* right, Index count) {
  return std::transform_reduce(left, left + count, right, 0.0);
}

inline void axpy(double* target, double factor, const double* source, Index count) {
  if (factor == 0) return;
  for (Index i = 0; i < count; ++i) target[i] += factor * source[i];
}

struct Rotation {
  double cosine = 1;
  double sine = 0;

  /// The one that moves all of `second` into `first`.
  static Rotation zeroing(double first, double second) {
    if (second == 0) return {};
    const double larger = std::max(std::abs(first), std::abs(second));
    first /= larger;
    second /= larger;
    const double length = std::sqrt((first * first) + (second * second));
    return {.cosine = first / length, .sine = second / length};
  }

  void apply(double* first, double* second, Index count = 1) const {
    if (sine == 0) return;
    for (Index i = 0; i < count; ++i) {
      const double old = first[i];
      first[i] = (cosine * old) + (sine * second[i]);
      second[i] = (cosine * second[i]) - (sine * old);
    }
  }
};

/// Leaves a symmetric matrix's eigenvalues on its diagonal, and returns its eigenvectors as rows.
/// Jacobi's method keeps small eigenvalues accurate where the rows differ greatly in size.
Matrix diagonalise(Matrix& matrix);

}  // namespace mlopt::smooth
