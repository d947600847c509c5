// Each row's ridge residuals, had it been left out of the fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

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

inline Matrix leave_one_out(const Regression& problem, const RidgePath& path, double* output) {
  const Matrix rotation = padded(path.rotation);
  const Matrix inverses = padded(path.inverses);
  const Matrix coefficients = padded(path.coefficients);
  const Index features = problem.features.columns;
  const Index penalties = path.inverses.columns();
  const Index outputs = path.coefficients.columns();
  const Blocks stripes{.total = problem.features.rows,
                       .size = std::max<Index>(480, divide_up(problem.features.rows, 256))};
  std::vector<Matrix> sums(stripes.count());
  parallel_for(
      stripes.count(),
      static_cast<double>(stripes.total * (features + 4) * (features + outputs)) / 4,
      [&](Index stripe, int) {
        ShiftedRows rows(problem, problem.shift, 24);
        Matrix rotated(rows.capacity(), rotation.columns());
        Matrix fitted(rows.capacity(), coefficients.columns());
        Matrix leverages(rows.capacity(), inverses.columns());
        std::vector<double> factors(penalties);
        std::vector<double> residuals(outputs);
        sums[stripe] = Matrix(outputs / penalties, penalties);
        double* const squares = sums[stripe][0];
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
                for (Index i = 0; i < penalties; ++i)
                  factors[i] = root / (1 - (weight * (leverages[row][i] + path.constant_leverage)));
                double* const own =
                    output != nullptr ? output + ((first + row) * outputs) : residuals.data();
                for (Index at = 0, target = features; at < outputs; at += penalties, ++target) {
                  const double truth = rows[row][target];
                  for (Index i = 0; i < penalties; ++i)
                    own[at + i] = (truth - fitted[row][at + i]) * factors[i];
                }
                for (Index i = 0; i < outputs; ++i) squares[i] += own[i] * own[i];
              }
              check_interrupt();
            });
      });
  for (Index stripe = 1; stripe < stripes.count(); ++stripe) sums[0].add(sums[stripe]);
  return sums[0];
}

MLOPT_KERNELS_END
