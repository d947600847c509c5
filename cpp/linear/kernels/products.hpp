// Dot products of float64 columns, plain and in extended precision.
#pragma once

#include <algorithm>

#include "core/double_double.hpp"
#include "core/rows.hpp"

MLOPT_KERNELS_BEGIN

constexpr Index double_lanes = lanes_of<double>;

/// Adds exact products to a running sum and its error, lane by lane.
struct ExtendedSums {
  Doubles high;
  Doubles low;

  MLOPT_INLINE void add(Doubles left, Doubles left_low, Doubles right, Doubles right_low) {
    const Doubles product = left * right;
    const Doubles error =
        fused(left, right_low, fused(left_low, right, fused(left, right, -product)));
    const Doubles total = high + product;
    const Doubles from_product = total - high;
    low += ((high - (total - from_product)) + (product - from_product)) + error;
    high = total;
  }
};

inline Extended extended_dot(ExtendedSpan left, ExtendedSpan right, Index count) {
  Extended total;
  Index i = 0;
  // The error term is a plain sum, so it is folded in before it can grow.
  while (i + double_lanes <= count) {
    ExtendedSums sums{};
    for (const Index end = std::min(count, i + 256); i + double_lanes <= end; i += double_lanes) {
      sums.add(load(left.high + i), load(left.low + i), load(right.high + i), load(right.low + i));
    }
    for (int lane = 0; lane < double_lanes; ++lane)
      total = total + two_sum(sums.high[lane], sums.low[lane]);
  }
  for (; i < count; ++i) {
    total = total + (Extended{.high = left.high[i], .low = left.low[i]} *
                     Extended{.high = right.high[i], .low = right.low[i]});
  }
  return total;
}

inline double plain_dot(const double* left, const double* right, Index count) {
  return DenseRow<double>{.values = left, .columns = count}.dot(right);
}

/// All products of `Left` columns with `Right` columns, which lie `stride` apart. `count` is a
/// multiple of the lanes. Calls `take(i, j, product)`.
template <int Left, int Right, class Take>
MLOPT_INLINE void plain_dots(const double* left, const double* right, Index stride, Index count,
                             const Take& take) {
  Doubles sums[Left][Right] = {};
  for (Index row = 0; row < count; row += double_lanes) {
    MLOPT_UNROLL
    for (int j = 0; j < Right; ++j) {
      const Doubles value = load(right + (j * stride) + row);
      MLOPT_UNROLL
      for (int i = 0; i < Left; ++i)
        sums[i][j] = multiply_add(load(left + (i * stride) + row), value, sums[i][j]);
    }
  }
  MLOPT_UNROLL
  for (int i = 0; i < Left; ++i) {
    MLOPT_UNROLL
    for (int j = 0; j < Right; ++j) take(i, j, sum(sums[i][j]));
  }
}

MLOPT_KERNELS_END
