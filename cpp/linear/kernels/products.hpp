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

inline Extended extended_dot(ExtendedSpan left, ExtendedSpan right, Index count) {
  ExtendedSums sums{};
  Index i = 0;
  while (i + double_lanes <= count) {
    for (const Index end = std::min(count, i + 128); i + double_lanes <= end; i += double_lanes)
      sums.add(load(left.high + i), load(left.low + i), load(right.high + i), load(right.low + i));
    sums.renormalise();
  }
  Extended total = i > 0 ? sums.total() : Extended{};
  for (; i < count; ++i) total = total + (left[i] * right[i]);
  return total;
}

inline void add_extended_multiple(ExtendedMatrix& matrix, Index row, Extended factor,
                                  ExtendedSpan values, Index count) {
  double* const high = matrix.high[row];
  double* const low = matrix.low[row];
  Index i = 0;
  for (; i + double_lanes <= count; i += double_lanes) {
    ExtendedSums sums{.high = load(high + i), .low = load(low + i)};
    sums.add(broadcast(factor.high), broadcast(factor.low), load(values.high + i),
             load(values.low + i));
    sums.renormalise();
    store(high + i, sums.high);
    store(low + i, sums.low);
  }
  for (; i < count; ++i) matrix.add(row, i, factor * values[i]);
}

/// As `ExtendedSums`, at half the arithmetic, given a bound on every partial sum. The sum rides on
/// three times the bound, so the difference of two successive sums is exact.
struct BoundedSums {
  Doubles high;
  Doubles low;

  MLOPT_INLINE void start(Doubles bound) {
    high = 3 * bound;
    low = Doubles{};
  }

  template <bool Lows>
  MLOPT_INLINE void add(Doubles left, Doubles left_low, Doubles right, Doubles right_low) {
    const Doubles next = fused(left, right, high);
    const Doubles lost = fused(left, right, high - next);
    low += Lows ? multiply_add(left, right_low, multiply_add(left_low, right, lost)) : lost;
    high = next;
  }

  MLOPT_INLINE void renormalise() {
    const Doubles next = high + low;
    low += high - next;
    high = next;
  }

  /// `whole` bounds the lanes together. Rounded to its last place, they add up exactly.
  [[nodiscard]] MLOPT_INLINE Extended total(Doubles bound, double whole) const {
    const Doubles parts = high - (3 * bound);
    const Doubles rounded = (parts + (3 * whole)) - (3 * whole);
    return {.high = sum(rounded), .low = sum(low + (parts - rounded))};
  }
};

/// A column's norm in each lane of its vectors, and in all.
struct Norms {
  double lanes[double_lanes];
  double whole;
  /// Whether any of its low parts is not zero.
  bool has_lows;
};

/// Columns that lie a stride apart.
struct ExtendedColumns {
  ExtendedSpan first;
  const Norms* norms;
};

/// Calls `take(i, j, product)` for `Left` columns with `Right` columns. `count` is whole vectors.
/// Without `Lows`, the low parts are all zero.
template <int Left, int Right, bool Lows, class Take>
MLOPT_INLINE void extended_dots(ExtendedColumns left, ExtendedColumns right, Index stride,
                                Index count, const Take& take) {
  BoundedSums sums[Left * Right];
  const auto bound = [&](int at) MLOPT_INLINE_LAMBDA {
    return load(left.norms[at / Right].lanes) * load(right.norms[at % Right].lanes);
  };
  MLOPT_UNROLL
  for (int at = 0; at < Left * Right; ++at) sums[at].start(bound(at));
  for (Index row = 0; row < count;) {
    for (const Index end = std::min(count, row + (16 * double_lanes)); row < end;
         row += double_lanes) {
      MLOPT_UNROLL
      for (int at = 0; at < Left * Right; ++at) {
        const ExtendedSpan one = left.first + ((at / Right * stride) + row);
        const ExtendedSpan other = right.first + ((at % Right * stride) + row);
        sums[at].template add<Lows>(load(one.high), load(one.low), load(other.high),
                                    load(other.low));
      }
    }
    MLOPT_UNROLL
    for (int at = 0; at < Left * Right; ++at) sums[at].renormalise();
  }
  MLOPT_UNROLL
  for (int at = 0; at < Left * Right; ++at) {
    const double whole = left.norms[at / Right].whole * right.norms[at % Right].whole;
    take(at / Right, at % Right, sums[at].total(bound(at), whole));
  }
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
