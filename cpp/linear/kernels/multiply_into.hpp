// The one matrix product that the passes over many targets share.
#pragma once

#include "core/matrix.hpp"
#include "core/matrix_product.hpp"

MLOPT_KERNELS_BEGIN

/// Writes the first `count` rows of `product`. The columns of `right` fill whole vectors.
inline void multiply_into(Strided<double> left, Index count, const Matrix& right, Matrix& product) {
  multiply<double>(
      left, {right[0], right.columns()},
      {.rows = count, .depth = right.rows(), .columns = right.columns()},
      [start = product[0], stride = product.columns()](Index row, Index column, Doubles sums) {
        store(start + (row * stride) + column, sums);
      });
}

MLOPT_KERNELS_END
