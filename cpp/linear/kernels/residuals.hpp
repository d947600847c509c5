// The products of a fit's residuals with its variables.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/interrupt.hpp"
#include "core/matrix_product.hpp"
#include "linear/kernels/multiply_into.hpp"
#include "linear/kernels/products.hpp"
#include "linear/kernels/shifted_rows.hpp"

MLOPT_KERNELS_BEGIN

/// For a few residuals, with the variables across the lanes.
class ResidualSums {
 public:
  /// See `LinearPasses::residuals` for the last two arguments.
  ResidualSums(const Regression& problem, const Matrix& combinations, bool of_targets)
      : problem_(problem),
        rows_(problem, problem.shift),
        features_(problem.features.columns),
        constant_(std::ssize(problem.shift) - 1),
        residuals_(combinations.rows()),
        combinations_(residuals_ * rows_.width()),
        run_(residuals_ * rows_.width()),
        weighted_(rows_.capacity(), residuals_),
        squares_(residuals_) {
    std::fill_n(combinations_.data(), residuals_ * rows_.width(), 0.0);
    for (Index which = 0; which < residuals_; ++which) {
      double* const combination = combinations_.data() + (which * rows_.width());
      std::copy_n(combinations[which] + 1, features_, combination);
      if (of_targets) combination[features_ + which] = 1;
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
    add_transposed_product({weighted_[0], residuals_}, {rows_[0], width},
                           {.rows = residuals_, .depth = count, .columns = width},
                           {run_.data(), width});
  }

  template <int Count>
  MLOPT_INLINE void find_residuals(Index first, Index row, Index count, Index which) {
    plain_dots<ShiftedRows::together, Count, 2 / Count>(
        rows_[row], combinations_.data() + (which * rows_.width()), rows_.width(), rows_.width(),
        [&](Index i, Index j, Doubles parts) MLOPT_INLINE_LAMBDA {
          if (row + i >= count) return;
          const double residual = sum(parts);
          const double weighted = problem_.weights[first + row + i] * residual;
          weighted_[row + i][which + j] = weighted;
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

/// The same sums for a panel of many residuals, with those across the lanes.
class PanelResidualSums {
 public:
  /// The panel's sums are `count` lines from `first_line` on. Until `combine` is called, the
  /// residuals are the problem's shifted targets, and so the sums are their moments.
  PanelResidualSums(const Regression& problem, Index first_line, Index count)
      : problem_(problem),
        rows_(problem, problem.shift, 48),
        features_(problem.features.columns),
        first_line_(first_line),
        count_(count),
        weighted_(rows_.capacity(), round_up(count, double_lanes)),
        block_(features_ + 2, weighted_.columns()),
        run_(features_ + 2, weighted_.columns()) {}

  /// Takes the panel's rows of `combinations`. With `of_targets`, the problem has just their
  /// targets.
  void combine(const Matrix& combinations, bool of_targets) {
    of_targets_ = of_targets;
    constants_.resize(count_);
    factors_ = Matrix(features_, weighted_.columns());
    for (Index which = 0; which < count_; ++which) {
      const double* const combination = combinations[first_line_ + which];
      constants_[which] = combination[0];
      for (Index i = 0; i < features_; ++i) factors_[i][which] = combination[1 + i];
    }
  }

  void add(Index first, Index end, ExtendedMatrix& sums) {
    Index blocks = 0;
    rows_.for_each_block(first, end, [&](Index row, Index count) {
      add_block(row, count);
      if (++blocks % 32 == 0 || row + count == end) end_run(sums);
    });
  }

 private:
  /// `block_` has a row for each feature, then for the constant and the squares.
  [[gnu::noinline]] void add_block(Index first, Index count) {
    if (!constants_.empty()) find_residuals(count);
    std::fill(weighted_[count], weighted_[rows_.capacity()], 0.0);
    std::fill(block_[features_], block_[features_ + 2], 0.0);
    double* __restrict const totals = block_[features_];
    double* __restrict const squares = block_[features_ + 1];
    for (Index row = 0; row < count; ++row) {
      double* const weighted = weighted_[row];
      const double* const residuals = constants_.empty() ? rows_[row] + features_ : weighted;
      const double weight = problem_.weights[first + row];
      for (Index which = 0, end = count_; which < end; ++which) {
        const double residual = residuals[which];
        weighted[which] = weight * residual;
        totals[which] += weight * residual;
        squares[which] += weight * residual * residual;
      }
    }
    multiply_into({rows_[0], 1, rows_.width()}, features_, weighted_, block_);
    run_.add(block_);
  }

  /// Leaves them in `weighted_`.
  void find_residuals(Index count) {
    multiply_into({rows_[0], rows_.width()}, count, factors_, weighted_);
    for (Index row = 0; row < count; ++row) {
      double* const values = weighted_[row];
      if (of_targets_)
        std::transform(values, values + count_, rows_[row] + features_, values, std::plus{});
      std::transform(values, values + count_, constants_.begin(), values, std::plus{});
    }
  }

  [[gnu::noinline]] void end_run(ExtendedMatrix& sums) {
    for (Index which = 0; which < count_; ++which) {
      const Index line = first_line_ + which;
      sums.add(line, 0, {.high = run_[features_][which]});
      for (Index i = 0; i <= features_; ++i)
        sums.add(line, 1 + i, {.high = run_[i < features_ ? i : i + 1][which]});
    }
    std::fill(run_[0], run_[run_.rows()], 0.0);
    check_interrupt();
  }

  const Regression& problem_;
  ShiftedRows rows_;
  Index features_;
  Index first_line_;
  Index count_;
  bool of_targets_ = true;
  std::vector<double> constants_;
  /// Features by residuals.
  Matrix factors_;
  /// The block's residuals times their weights.
  Matrix weighted_;
  Matrix block_;
  Matrix run_;
};

MLOPT_KERNELS_END
