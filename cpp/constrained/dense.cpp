#include "constrained/dense.hpp"

#include "core/interrupt.hpp"

namespace mlopt::smooth {
namespace {

/// Zeroes the entry (p, q), and returns whether it mattered.
bool annihilate(Matrix& matrix, Matrix& vectors, Index p, Index q) {
  const Index size = matrix.rows();
  const double coupling = matrix[p][q];
  const double first = matrix[p][p];
  const double second = matrix[q][q];
  if (!(std::abs(coupling) > 1e-12 * std::sqrt(std::abs(first * second)))) return false;
  const double cotangent = (first - second) / (2 * coupling);
  const double tangent =
      std::copysign(1.0, cotangent) / (std::abs(cotangent) + std::hypot(1.0, cotangent));
  const Rotation rotation = Rotation::zeroing(1, tangent);
  rotation.apply(matrix[p], matrix[q], size);
  rotation.apply(vectors[p], vectors[q], size);
  matrix[p][p] = first + (tangent * coupling);
  matrix[q][q] = second - (tangent * coupling);
  matrix[p][q] = matrix[q][p] = 0;
  for (Index i = 0; i < size; ++i) {
    matrix[i][p] = matrix[p][i];
    matrix[i][q] = matrix[q][i];
  }
  return true;
}

}  // namespace

Matrix diagonalise(Matrix& matrix) {
  const Index size = matrix.rows();
  Matrix vectors(size, size);
  for (Index i = 0; i < size; ++i) vectors[i][i] = 1;
  bool changed = true;
  for (int sweep = 0; sweep < 30 && changed; ++sweep) {
    changed = false;
    for (Index p = 0; p < size; ++p) {
      for (Index q = p + 1; q < size; ++q) changed |= annihilate(matrix, vectors, p, q);
    }
    check_interrupt();
  }
  return vectors;
}

}  // namespace mlopt::smooth
