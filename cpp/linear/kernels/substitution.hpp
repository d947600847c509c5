// Solves with a Cholesky factor for a panel of right sides, which lie across the lanes.
#pragma once

#include <algorithm>

#include "linear/kernels.hpp"
#include "linear/kernels/products.hpp"

MLOPT_KERNELS_BEGIN

/// Eight sums in flight hide the latency of each.
constexpr int vectors_at_once = 8;
static_assert(panel_sides % (vectors_at_once * double_lanes) == 0);

/// Takes `count` solved rows of the panel, each times its factor, from a row, and divides it.
inline void eliminate_row(double* row, double diagonal, const double* solved, const double* factors,
                          Index factor_stride, Index count) {
  Doubles sums[vectors_at_once] = {};
  for (Index step = 0; step < count; ++step, solved += panel_sides) {
    const Doubles factor = broadcast(factors[step * factor_stride]);
    MLOPT_UNROLL
    for (Index i = 0; i < vectors_at_once; ++i)
      sums[i] = multiply_add(factor, load(solved + (i * double_lanes)), sums[i]);
  }
  const double reciprocal = 1 / diagonal;
  MLOPT_UNROLL
  for (Index i = 0; i < vectors_at_once; ++i)
    store(row + (i * double_lanes), (load(row + (i * double_lanes)) - sums[i]) * reciprocal);
}

inline void solve_panel(const Matrix& upper, Matrix& panel) {
  const Index size = upper.rows();
  for (Index left = 0; left < panel_sides; left += vectors_at_once * double_lanes) {
    for (Index i = 0; i < size; ++i)
      eliminate_row(panel[i] + left, upper[i][i], panel[0] + left, upper[0] + i, upper.columns(),
                    i);
    for (Index i = size - 1; i >= 0; --i) {
      const Index next = std::min(i + 1, size - 1);
      eliminate_row(panel[i] + left, upper[i][i], panel[next] + left, upper[i] + next, 1,
                    size - i - 1);
    }
  }
}

MLOPT_KERNELS_END
