// Each row's ridge residuals, had it been left out of the fit.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"
#include "core/matrix_product.hpp"
#include "core/threads.hpp"
#include "linear/kernels/shifted_rows.hpp"

MLOPT_KERNELS_BEGIN

/// With zeros to fill the last vector of each row.
inline Matrix padded(const Matrix& matrix) {
  Matrix result(matrix.rows(), round_up(matrix.columns(), lanes_of<double>));
  for (Index row = 0; row < matrix.rows(); ++row)
    std::copy_n(matrix[row], matrix.columns(), result[row]);
  return result;
}

inline void multiply_into(Strided<double> left, Index count, const Matrix& right, Matrix& product) {
  multiply<double>(
      left, {right[0], right.columns()},
      {.rows = count, .depth = right.rows(), .columns = right.columns()},
      [start = product[0], stride = product.columns()](Index row, Index column, Doubles sums) {
        store(start + (row * stride) + column, sums);
      });
}

inline void leave_one_out(const Regression& problem, const RidgePath& path, double* output) {
  const Matrix rotation = padded(path.rotation);
  const Matrix inverses = padded(path.inverses);
  const Matrix coefficients = padded(path.coefficients);
  const Index features = problem.features.columns;
  const Index penalties = path.inverses.columns();
  const Index outputs = path.coefficients.columns();
  const Blocks stripes{.total = problem.features.rows, .size = 480};
  parallel_for(
      stripes.count(), static_cast<double>(stripes.total * features * features),
      [&](Index stripe, int) {
        ShiftedRows rows(problem, problem.shift, 24);
        Matrix rotated(rows.capacity(), rotation.columns());
        Matrix fitted(rows.capacity(), coefficients.columns());
        Matrix leverages(rows.capacity(), inverses.columns());
        rows.for_each_block(
            stripes.first(stripe), stripes.end(stripe), [&](Index first, Index count) {
              multiply_into({rows[0], rows.width()}, count, rotation, rotated);
              multiply_into({rotated[0], rotated.columns()}, count, coefficients, fitted);
              std::transform(rotated[0], rotated[count], rotated[0],
                             [](double value) { return value * value; });
              multiply_into({rotated[0], rotated.columns()}, count, inverses, leverages);
              for (Index row = 0; row < count; ++row) {
                const double weight = problem.weights[first + row];
                const double root = std::sqrt(weight);
                for (Index penalty = 0; penalty < penalties; ++penalty) {
                  const double factor =
                      root / (1 - (weight * (leverages[row][penalty] + path.constant_leverage)));
                  for (Index i = penalty, target = features; i < outputs; i += penalties, ++target)
                    output[((first + row) * outputs) + i] =
                        (rows[row][target] - fitted[row][i]) * factor;
                }
              }
              check_interrupt();
            });
      });
}

MLOPT_KERNELS_END
