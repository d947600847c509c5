// Dot products of float64 columns, plain and in extended precision.
#pragma once

#include <algorithm>
#include <array>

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
    low += absorb(product) + error;
  }

  /// The error is a plain sum, so it must be folded in before it can grow.
  MLOPT_INLINE void renormalise() { low = absorb(low); }

  [[nodiscard]] MLOPT_INLINE Extended total() const {
    Extended result{.high = 0, .low = sum(low)};
    MLOPT_UNROLL
    for (int lane = 0; lane < double_lanes; ++lane) {
      const Extended next = two_sum(result.high, high[lane]);
      result = {.high = next.high, .low = result.low + next.low};
    }
    return two_sum(result.high, result.low);
  }

  /// Adds to `high`, and returns what that rounds away.
  MLOPT_INLINE Doubles absorb(Doubles value) {
    const Doubles total = high + value;
    const Doubles from_value = total - high;
    const Doubles lost = (high - (total - from_value)) + (value - from_value);
    high = total;
    return lost;
  }
};

/// The products of `left` with `Count` spans that lie `stride` apart.
template <int Count>
MLOPT_INLINE std::array<Extended, Count> extended_dots(ExtendedSpan left, ExtendedSpan right,
                                                       Index stride, Index count) {
  ExtendedSums sums[Count] = {};
  Index i = 0;
  while (i + double_lanes <= count) {
    for (const Index end = std::min(count, i + 128); i + double_lanes <= end; i += double_lanes) {
      const Doubles high = load_once(left.high + i);
      const Doubles low = load_once(left.low + i);
      MLOPT_UNROLL
      for (int j = 0; j < Count; ++j) {
        sums[j].add(high, low, load_once(right.high + (j * stride) + i),
                    load(right.low + (j * stride) + i));
      }
    }
    MLOPT_UNROLL
    for (int j = 0; j < Count; ++j) sums[j].renormalise();
  }
  std::array<Extended, Count> totals{};
  MLOPT_UNROLL
  for (int j = 0; j < Count; ++j) {
    if (i > 0) totals[j] = sums[j].total();
    for (Index at = i; at < count; ++at) {
      const ExtendedSpan other = right + ((j * stride) + at);
      totals[j] = totals[j] + (Extended{.high = left.high[at], .low = left.low[at]} *
                               Extended{.high = *other.high, .low = *other.low});
    }
  }
  return totals;
}

inline Extended extended_dot(ExtendedSpan left, ExtendedSpan right, Index count) {
  return extended_dots<1>(left, right, 0, count)[0];
}

/// One vector of rows for `plain_dots`.
template <bool Triangle, int Left, int Right>
MLOPT_INLINE void add_products(const double* left, const double* right, Index stride,
                               Doubles (&sums)[Left][Right]) {
  Doubles values[Right];
  MLOPT_UNROLL
  for (int j = 0; j < Right; ++j) values[j] = load_once(right + (j * stride));
  MLOPT_UNROLL
  for (int i = 0; i < Left; ++i) {
    const Doubles value = load_once(left + (i * stride));
    MLOPT_UNROLL
    for (int j = 0; j < Right; ++j) {
      if (!Triangle || j <= i) sums[i][j] = multiply_add(value, values[j], sums[i][j]);
    }
  }
}

/// The products of `Left` columns with `Right` columns, which lie `stride` apart; with `Triangle`,
/// only those with j <= i. Calls `take(i, j, partial sums)`. Each product has `Sets` sums in
/// flight, and `count` is a multiple of that many vectors.
template <int Left, int Right, int Sets, bool Triangle = false, class Take>
MLOPT_INLINE void plain_dots(const double* left, const double* right, Index stride, Index count,
                             const Take& take) {
  Doubles sums[Sets][Left][Right] = {};
  for (Index row = 0; row < count; row += Sets * double_lanes) {
    MLOPT_UNROLL
    for (int set = 0; set < Sets; ++set) {
      const Index at = row + (set * double_lanes);
      add_products<Triangle>(left + at, right + at, stride, sums[set]);
    }
  }
  MLOPT_UNROLL
  for (int i = 0; i < Left; ++i) {
    MLOPT_UNROLL
    for (int j = 0; j < Right; ++j) {
      if (!Triangle || j <= i)
        take(i, j, Sets == 1 ? sums[0][i][j] : sums[0][i][j] + sums[Sets - 1][i][j]);
    }
  }
}

MLOPT_KERNELS_END
