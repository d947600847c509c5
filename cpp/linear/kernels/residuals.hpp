// The products of a fit's residuals with its variables.
#pragma once

#include <algorithm>
#include <vector>

#include "core/interrupt.hpp"
#include "core/matrix_product.hpp"
#include "linear/kernels/products.hpp"
#include "linear/kernels/shifted_rows.hpp"

MLOPT_KERNELS_BEGIN

class ResidualSums {
 public:
  /// See `LinearPasses::residuals` for `combinations`.
  ResidualSums(const Regression& problem, const std::vector<double>& shift,
               const Matrix& combinations)
      : problem_(problem),
        rows_(problem, shift),
        features_(problem.features.columns),
        constant_(std::ssize(shift) - 1),
        residuals_(combinations.rows()),
        combinations_(residuals_ * rows_.width()),
        run_(residuals_ * rows_.width()),
        weighted_(residuals_, rows_.capacity()),
        squares_(residuals_) {
    std::fill_n(combinations_.data(), residuals_ * rows_.width(), 0.0);
    for (Index which = 0; which < residuals_; ++which) {
      double* const combination = combinations_.data() + (which * rows_.width());
      std::copy_n(combinations[which] + 1, constant_, combination);
      combination[constant_] = combinations[which][0];
    }
  }

  /// A residual's line of `sums` gets the products with the constant and the features, then the
  /// squares. Short runs in float64, added up in extended precision, round little.
  void add(Index first, Index end, ExtendedMatrix& sums) {
    Index run_start = first;
    start_run();
    rows_.for_each_block(first, end, [&](Index row, Index count) {
      add_block(row, count);
      if (row + count < std::min(end, run_start + (64 * rows_.capacity()))) return;
      end_run(sums);
      start_run();
      run_start = row + count;
    });
  }

 private:
  void start_run() {
    std::fill_n(run_.data(), residuals_ * rows_.width(), 0.0);
    std::ranges::fill(squares_, 0.0);
  }

  void end_run(ExtendedMatrix& sums) const {
    for (Index which = 0; which < residuals_; ++which) {
      const double* run = run_.data() + (which * rows_.width());
      sums.add(which, 0, {.high = run[constant_]});
      for (Index i = 0; i < features_; ++i) sums.add(which, 1 + i, {.high = run[i]});
      sums.add(which, features_ + 1, {.high = squares_[which]});
    }
    check_interrupt();
  }

  [[gnu::noinline]] void add_block(Index first, Index count) {
    const Index width = rows_.width();
    for (Index row = 0; row < count; row += ShiftedRows::together) {
      Index which = 0;
      for (; which + 2 <= residuals_; which += 2) find_residuals<2>(first, row, count, which);
      if (which < residuals_) find_residuals<1>(first, row, count, which);
    }
    multiply<double>({weighted_[0], weighted_.columns()}, {rows_[0], width},
                     {.rows = residuals_, .depth = count, .columns = width},
                     [width, run = run_.data()](Index which, Index column, Doubles products) {
                       double* const sums = run + (which * width) + column;
                       store(sums, load(sums) + products);
                     });
  }

  template <int Count>
  MLOPT_INLINE void find_residuals(Index first, Index row, Index count, Index which) {
    plain_dots<ShiftedRows::together, Count, 2 / Count>(
        rows_[row], combinations_.data() + (which * rows_.width()), rows_.width(), rows_.width(),
        [&](Index i, Index j, Doubles parts) MLOPT_INLINE_LAMBDA {
          if (row + i >= count) return;
          const double residual = sum(parts);
          const double weighted = problem_.weights[first + row + i] * residual;
          weighted_[which + j][row + i] = weighted;
          squares_[which + j] += weighted * residual;
        });
  }

  const Regression& problem_;
  ShiftedRows rows_;
  Index features_;
  Index constant_;
  Index residuals_;
  /// In the order of `ShiftedRows`.
  Buffer<double> combinations_;
  Buffer<double> run_;
  /// The block's residuals times their weights.
  Matrix weighted_;
  std::vector<double> squares_;
};

MLOPT_KERNELS_END
