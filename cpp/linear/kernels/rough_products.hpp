// Cross-products from columns rounded to int16: about four digits, at three times the float64 rate.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/integer_products.hpp"
#include "linear/kernels/variables.hpp"

MLOPT_KERNELS_BEGIN

class RoughProducts {
 public:
  RoughProducts(Index variables, Index most_rows)
      : variables_(variables),
        pairs_(round_up(divide_up(most_rows, 2), lanes)),
        integers_(round_up(variables, lanes) * pairs_),
        steps_(round_up(variables, lanes)),
        roots_(2 * pairs_),
        true_sums_(variables) {
    std::fill_n(integers_.data(), round_up(variables, lanes) * pairs_, 0);
  }

  /// Adds the rounded columns' products to the lower triangle.
  void add(const VariableTile& tile, ExtendedMatrix& sums) {
    const Index count = tile.padded_rows();
    for (Index row = 0; row < count; ++row)
      roots_[row] = std::sqrt(tile.weighted(0)[row] * tile.column(0)[row]);
    parallel_ranges(variables_, count, [&](Index first, Index end) {
      for (Index variable = first; variable < end; ++variable) round_column(tile, variable, sums);
    });
    const Blocks bands{.total = variables_, .size = 64};
    parallel_for(bands.count(), static_cast<double>(count * variables_ * variables_) / 64,
                 [&](Index band, int) {
                   for (Index j = bands.first(band); j < variables_; j += 4) {
                     for (Index i = bands.first(band); i < std::min(bands.end(band), j + 4);
                          i += lanes)
                       add_block(j, i, sums.high);
                   }
                 });
  }

  /// Ends a run of `add`: moves the rounded columns to the true means, and keeps their products
  /// about those. Correcting any entry on its own could hide a dependence among the columns.
  void recentre(ExtendedMatrix& sums) const {
    std::vector<double> rough(variables_);
    for (Index i = 0; i < variables_; ++i) rough[i] = sums.high[i][0];
    for (Index i = 0; i < variables_; ++i) {
      const double true_mean = true_sums_[i].high / true_sums_[0].high;
      const double rough_mean = rough[i] / rough[0];
      for (Index j = 1; j <= i; ++j)
        sums.high[i][j] += (true_mean * true_sums_[j].high) - (rough_mean * rough[j]);
      sums.set(i, 0, true_sums_[i]);
    }
  }

 private:
  /// Scales the column to a norm just inside int16, so that no product overflows int32.
  void round_column(const VariableTile& tile, Index variable, ExtendedMatrix& sums) {
    const Index count = tile.padded_rows();
    const double* values = tile.column(variable);
    const double square = plain_dot(tile.weighted(variable), values, count);
    true_sums_[variable] =
        true_sums_[variable] + Extended{.high = plain_dot(tile.weighted(0), values, count)};
    const bool usable = square > 1e-290 && std::isfinite(square);
    if (!usable) sums.high[variable][variable] += square;
    steps_[variable] = usable ? std::sqrt(square) / 32500 : 0;

    auto* target = reinterpret_cast<std::int16_t*>(integers_.data() + (variable * pairs_));
    const Index rounded = usable ? count : 0;
    const double factor = usable ? 1 / steps_[variable] : 0;
    const double* roots = roots_.data();
    Index row = 0;
    for (; row + lanes <= rounded; row += lanes) {
      store_shorts(target + row,
                   round_to_ints(narrow(load(values + row) * load(roots + row) * factor,
                                        load(values + row + double_lanes) *
                                            load(roots + row + double_lanes) * factor)));
    }
    for (; row < 2 * pairs_; ++row) {
      const auto value = static_cast<std::int16_t>(
          row < rounded ? std::lrint(values[row] * roots[row] * factor) : 0);
      store(target + row, value);
    }
  }

  /// Rows j to j + 4 of the matrix, and `lanes` columns from i.
  void add_block(Index j, Index i, Matrix& sums) const {
    const std::int32_t* columns[lanes];
    for (Index lane = 0; lane < lanes; ++lane)
      columns[lane] = integers_.data() + ((i + lane) * pairs_);
    Floats dots[4];
    multiply_lengthwise<4>(columns, lanes, integers_.data() + (j * pairs_), pairs_, dots);
    for (Index row = j; row < std::min(j + 4, variables_); ++row) {
      float products[lanes];
      store(products, dots[row - j]);
      double* const target = sums[row];
      const double step = steps_[row];
      const Index end = std::min(i + lanes, row + 1);
      Index column = i;
      for (; column + double_lanes <= end; column += double_lanes) {
        store(target + column, multiply_add(widen(products + (column - i)) * step,
                                            load(steps_.data() + column), load(target + column)));
      }
      for (; column < end; ++column) target[column] += products[column - i] * step * steps_[column];
    }
  }

  Index variables_;
  Index pairs_;
  Buffer<std::int32_t> integers_;
  std::vector<double> steps_;
  /// Of the weights.
  std::vector<double> roots_;
  std::vector<Extended> true_sums_;
};

MLOPT_KERNELS_END
