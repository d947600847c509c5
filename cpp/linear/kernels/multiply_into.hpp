// The one matrix product that the passes over many targets share.
#pragma once

#include "core/matrix.hpp"
#include "core/matrix_product.hpp"

MLOPT_KERNELS_BEGIN

/// Writes the first `count` rows of `product`. The columns of `right` fill whole vectors.
inline void multiply_into(Strided<double> left, Index count, const Matrix& right, Matrix& product) {
  write_product<double>(left, {right[0], right.columns()},
                        {.rows = count, .depth = right.rows(), .columns = right.columns()},
                        {product[0], product.columns()});
}

MLOPT_KERNELS_END
