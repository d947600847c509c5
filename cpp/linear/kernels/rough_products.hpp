// Cross-products from columns rounded to int16: about four digits, at three times the float64 rate.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/lanes.hpp"
#include "linear/kernels/shifted_rows.hpp"

MLOPT_KERNELS_BEGIN

/// Variables are in the order of `ShiftedRows` here, with the constant last.
class RoughProducts {
 public:
  RoughProducts(const Regression& problem, const std::vector<double>& shift)
      : problem_(problem),
        shift_(shift),
        variables_(std::ssize(shift)),
        width_(round_up(variables_, 2 * lanes)),
        tile_rows_(variables_ > 200 ? 1024 : 512),
        floats_(tile_rows_ * width_),
        integers_(tile_rows_ / 2 * width_),
        steps_(width_),
        factors_(width_),
        rough_sums_(width_),
        true_sums_(variables_) {
    std::fill_n(floats_.data(), tile_rows_ * width_, 0.0F);
  }

  /// Writes the lower triangle of the rows' products to `sums`, which are zero.
  void measure(Index first, Index end, ExtendedMatrix& sums) {
    for (Index row = first; row < end; row += tile_rows_) {
      const Index count = std::min(tile_rows_, end - row);
      choose_steps(narrow_rows(row, count), sums.high);
      pairs_ = divide_up(count, 2);
      std::fill(floats_.data() + (count * width_), floats_.data() + (2 * pairs_ * width_), 0.0F);
      parallel_ranges(pairs_, width_ / 2, [&](Index from, Index to) { round_pairs(from, to); });
      const Blocks bands{.total = variables_, .size = 64};
      parallel_for(
          bands.count(), static_cast<double>(count * variables_ * variables_) / 64,
          [&](Index band, int) { add_band(bands.first(band), bands.end(band), sums.high); });
    }
    recentre(sums);
  }

 private:
  static constexpr Index panel = 2 * lanes;

  /// Fills `floats_`. Returns, in two rows, the variables' weighted sums and sums of squares.
  Matrix narrow_rows(Index first, Index count) {
    const Blocks parts{.total = count, .size = 256};
    std::vector<Matrix> totals(parts.count(), Matrix(2, width_));
    parallel_for(parts.count(), static_cast<double>(count * width_), [&](Index part, int) {
      ShiftedRows rows(problem_, shift_);
      rows.for_each_block(first + parts.first(part), first + parts.end(part),
                          [&](Index row, Index length) {
                            narrow_block(rows, row, length,
                                         floats_.data() + ((row - first) * width_), totals[part]);
                          });
    });
    for (Index part = 1; part < parts.count(); ++part) totals[0].add(totals[part]);
    return std::move(totals[0]);
  }

  [[gnu::noinline]] void narrow_block(const ShiftedRows& rows, Index first, Index count,
                                      float* target, Matrix& totals) const {
    constexpr Index half = lanes_of<double>;
    const bool weighted = problem_.weights.values != nullptr;
    double roots[64];
    for (Index row = 0; row < count && weighted; ++row)
      roots[row] = std::sqrt(problem_.weights[first + row]);
    const Index width = width_;
    const Index stride = rows.width();
    for (Index column = 0; column < stride; column += lanes) {
      Doubles sums[2] = {};
      Doubles squares[2] = {};
      const double* source = rows[0] + column;
      for (Index row = 0; row < count; ++row, source += stride) {
        Doubles values[2];
        MLOPT_UNROLL
        for (Index i = 0; i < 2; ++i) {
          values[i] = load(source + (i * half));
          if (weighted) values[i] *= roots[row];
          sums[i] += weighted ? values[i] * roots[row] : values[i];
          squares[i] = multiply_add(values[i], values[i], squares[i]);
        }
        store(target + (row * width) + column, narrow(values[0], values[1]));
      }
      MLOPT_UNROLL
      for (Index i = 0; i < 2; ++i) {
        const Index at = column + (i * half);
        store(totals[0] + at, load(totals[0] + at) + sums[i]);
        store(totals[1] + at, load(totals[1] + at) + squares[i]);
      }
    }
  }

  /// Scales each column to a norm just inside int16, so that no product overflows int32.
  void choose_steps(const Matrix& totals, Matrix& sums) {
    for (Index i = 0; i < variables_; ++i) {
      true_sums_[i] = true_sums_[i] + Extended{.high = totals[0][i]};
      const double square = totals[1][i];
      const bool fits_float32 = square > 1e-60 && square < 1e60;
      steps_[i] = fits_float32 ? std::sqrt(square) / 32500 : 0;
      factors_[i] = fits_float32 ? static_cast<float>(1 / steps_[i]) : 0;
      if (!fits_float32 && square != 0)
        line_of(i, sums)[i] = std::numeric_limits<double>::infinity();
    }
  }

  /// Two rows share each 32-bit word. A panel holds all the pairs of two vectors of columns.
  void round_pairs(Index first, Index end) const {
    const Index width = width_;
    const Index pairs = pairs_;
    const float* const factors = factors_.data();
    for (Index column = 0; column < width; column += lanes) {
      const Floats factor = load(factors + column);
      const float* source = floats_.data() + column;
      std::int32_t* const target =
          integers_.data() + (column / panel * panel * pairs) + (column % panel);
      for (Index pair = first; pair < end; ++pair) {
        const auto even =
            same_bits<Words>(round_to_ints(load(source + (2 * pair * width)) * factor));
        const auto odd =
            same_bits<Words>(round_to_ints(load(source + (((2 * pair) + 1) * width)) * factor));
        store(target + (pair * panel), (even & 0xffffU) | (odd << 16U));
      }
    }
  }

  [[nodiscard]] const std::int32_t* column_start(Index column) const {
    return integers_.data() + (column / panel * panel * pairs_) + (column % panel);
  }

  /// Where the products of a variable with those before it go.
  double* line_of(Index variable, Matrix& sums) {
    return variable + 1 == variables_ ? rough_sums_.data() : sums[variable + 1] + 1;
  }

  /// The band's columns stay in cache while the later variables go by.
  void add_band(Index first, Index end, Matrix& sums) {
    for (Index top = first; top < variables_; top += panel) {
      for (Index column = first; column < std::min(end, top + 1); column += panel)
        add_square(top, column, sums);
    }
  }

  /// The products of two panels, over stretches of rows that fit the first-level cache.
  void add_square(Index top, Index column, Matrix& sums) {
    constexpr Index stretch = 2048 / panel;
    const Index rows = std::min(panel, variables_ - top);
    PairSums dots[panel][2] = {};
    for (Index pair = 0; pair < pairs_; pair += stretch) {
      const Index length = std::min(stretch, pairs_ - pair);
      const std::int32_t* right = column_start(column) + (pair * panel);
      for (Index row = 0; row < rows; row += 4) {
        const std::int32_t* left = column_start(top + row) + (pair * panel);
        if (top + row + 4 <= column + lanes) {
          add_pairs<1>(left, right, length, dots + row);
        } else {
          add_pairs<2>(left, right, length, dots + row);
        }
        for (Index i = row; i < std::min(rows, row + 4) && pair == 0; ++i) {
          for (Index j = 0; j <= panel; j += 8)
            __builtin_prefetch(line_of(top + i, sums) + column + j);
        }
      }
    }
    const double* const steps = steps_.data() + column;
    for (Index row = 0; row < rows; ++row) {
      float products[panel];
      store(products, to_floats(dots[row][0].total()));
      store(products + lanes, to_floats(dots[row][1].total()));
      double* const target = line_of(top + row, sums) + column;
      const double step = steps_[top + row];
      const Index count = std::min(panel, top + row + 1 - column);
      Index j = 0;
      for (; j + lanes_of<double> <= count; j += lanes_of<double>)
        store(target + j,
              multiply_add(widen(products + j) * step, load(steps + j), load(target + j)));
      for (; j < count; ++j) target[j] += products[j] * step * steps[j];
    }
  }

  /// Four variables with `Vectors` vectors of them.
  template <int Vectors>
  [[gnu::noinline]] static void add_pairs(const std::int32_t* left, const std::int32_t* right,
                                          Index pairs, PairSums (*totals)[2]) {
    PairSums dots[4][Vectors];
    MLOPT_UNROLL
    for (int i = 0; i < 4 * Vectors; ++i) dots[i % 4][i / 4] = totals[i % 4][i / 4];
    MLOPT_PRAGMA(GCC unroll 2)
    for (Index at = 0; at < pairs * panel; at += panel) {
      Ints values[Vectors];
      MLOPT_UNROLL
      for (int j = 0; j < Vectors; ++j) values[j] = load_once(right + at + (j * lanes));
      MLOPT_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Ints value = broadcast(left[at + i]);
        MLOPT_UNROLL
        for (int j = 0; j < Vectors; ++j) dots[i][j].add(value, values[j]);
      }
    }
    MLOPT_UNROLL
    for (int i = 0; i < 4 * Vectors; ++i) totals[i % 4][i / 4] = dots[i % 4][i / 4];
  }

  /// Moves the rounded columns to the true means, and keeps their products about those.
  /// Correcting any entry on its own could hide a dependence among the columns.
  void recentre(ExtendedMatrix& sums) const {
    const Index constant = variables_ - 1;
    sums.set(0, 0, true_sums_[constant]);
    for (Index i = 0; i < constant; ++i) {
      const double true_mean = true_sums_[i].high / true_sums_[constant].high;
      const double rough_mean = rough_sums_[i] / rough_sums_[constant];
      for (Index j = 0; j <= i; ++j)
        sums.high[1 + i][1 + j] += (true_mean * true_sums_[j].high) - (rough_mean * rough_sums_[j]);
      sums.set(1 + i, 0, true_sums_[i]);
    }
    if (!std::isfinite(rough_sums_[constant])) sums.high[0][0] = rough_sums_[constant];
  }

  const Regression& problem_;
  const std::vector<double>& shift_;
  Index variables_;
  Index width_;
  Index tile_rows_;
  Index pairs_ = 0;
  /// The tile's rows, times the roots of their weights.
  Buffer<float> floats_;
  Buffer<std::int32_t> integers_;
  std::vector<double> steps_;
  std::vector<float> factors_;
  std::vector<double> rough_sums_;
  std::vector<Extended> true_sums_;
};

MLOPT_KERNELS_END
