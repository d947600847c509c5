// The cross-products of a tile's columns, in float64 or in extended precision.
#pragma once

#include <algorithm>
#include <array>

#include "linear/kernels/variables.hpp"

MLOPT_KERNELS_BEGIN

/// Adds to the lower triangle of `sums`, at the latest in `flush`.
class TileProducts {
 public:
  /// Few variables take tiles that fit the first-level cache. Those are too short to repay a sum
  /// across the lanes, so their products wait as vectors for the next tiles.
  static bool waits(Index variables) { return variables <= 160; }
  static Index tile_rows(Index variables) { return waits(variables) ? 128 : 1024; }

  /// The tile has this many variables, which are the first of `sums`.
  TileProducts(ExtendedMatrix& sums, Index variables)
      : sums_(sums), variables_(variables), side_(round_up(variables_, columns_at_once)) {}

  void add_plain(const VariableTile& tile) {
    if (!waits(variables_)) {
      for_each_block(tile, [&](Index i, Index j) { add_block(i, j, plain_block(tile, i, j)); });
      return;
    }
    if (waiting_tiles_ == 0) {
      waiting_.reserve(side_ * side_ * double_lanes);
      std::fill_n(waiting_.data(), side_ * side_ * double_lanes, 0.0);
    }
    const Index sets = side_ / columns_at_once;
    tile.plan_next(ahead_);
    const Index lines = ahead_.share(sets * (sets + 1) / 2);
    for (Index first = 0; first < variables_; first += band)
      for_each_block_of_band(first, [&](Index i, Index j) MLOPT_INLINE_LAMBDA {
        ahead_.fetch(lines);
        double* const block = waiting_block(i, j);
        dots(tile, i, j, [block](Index row, Index column, Doubles parts) MLOPT_INLINE_LAMBDA {
          double* const target = block + (((row * columns_at_once) + column) * double_lanes);
          store(target, load(target) + parts);
        });
      });
    if (++waiting_tiles_ == 32) flush();
  }

  void add_extended(const VariableTile& tile) {
    for_each_block(tile, [&](Index i, Index j) { add_block(i, j, exact_block(tile, i, j)); });
  }

  /// For sums that do not pair the targets: adds the squares of the tile's targets and their
  /// products with the other variables, in extended precision. The tile has `count` targets, from
  /// `first` on.
  static void add_targets(const VariableTile& tile, Index first, Index count,
                          ExtendedMatrix& sums) {
    const Index last = sums.columns() - 1;
    // The block column at `last` stands for the targets' own squares.
    const auto add_blocks = [&](Index j) {
      for (Index top = 0; top < count; top += columns_at_once) {
        const Block products = exact_block(tile, last + top, j < last ? j : last + top);
        for (Index row = 0; row < std::min(columns_at_once, count - top); ++row) {
          const Index variable = last + first + top + row;
          if (j >= last) sums.add(variable, last, products[row][row]);
          for (Index column = 0; column < std::min(columns_at_once, last - j); ++column)
            sums.add(variable, j + column, products[row][column]);
        }
      }
    };
    parallel_ranges(divide_up(last, columns_at_once) + 1, count * tile.padded_rows() / 2,
                    [&](Index from, Index to) {
                      for (Index set = from; set < to; ++set) add_blocks(set * columns_at_once);
                    });
  }

  void flush() {
    for (Index i = 0; i < variables_ && waiting_tiles_ > 0; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Index row = i % columns_at_once;
        const Index column = j % columns_at_once;
        const double* parts = waiting_block(i - row, j - column) +
                              (((row * columns_at_once) + column) * double_lanes);
        sums_.add(i, j, {.high = sum(load(parts))});
      }
    }
    waiting_tiles_ = 0;
    check_interrupt();
  }

 private:
  /// The products of a set of columns with another set.
  using Block = std::array<std::array<Extended, columns_at_once>, columns_at_once>;

  /// This many columns stay in cache while the rest go by.
  static constexpr Index band = 6 * columns_at_once;

  [[nodiscard]] double* waiting_block(Index i, Index j) const {
    return waiting_.data() + (((j * side_) + (i * columns_at_once)) * double_lanes);
  }

  template <class Visit>
  MLOPT_INLINE void for_each_block_of_band(Index first, const Visit& visit) const {
    const Index end = std::min(first + band, variables_);
    for (Index j = 0; j < end; j += columns_at_once) {
      for (Index i = std::max(j, first); i < end; i += columns_at_once) visit(i, j);
    }
  }

  template <class Visit>
  void for_each_block(const VariableTile& tile, const Visit& visit) const {
    parallel_for(divide_up(variables_, band),
                 static_cast<double>(tile.padded_rows() * variables_ * variables_) / 16,
                 [&](Index number, int) { for_each_block_of_band(number * band, visit); });
  }

  void add_block(Index i, Index j, const Block& products) {
    for (Index row = 0; row < std::min(columns_at_once, variables_ - i); ++row) {
      for (Index column = 0; column < (i == j ? row + 1 : columns_at_once); ++column)
        sums_.add(i + row, j + column, products[row][column]);
    }
  }

  static Block plain_block(const VariableTile& tile, Index i, Index j) {
    Block products;
    dots(tile, i, j, [&](Index row, Index column, Doubles parts) MLOPT_INLINE_LAMBDA {
      products[row][column].high = sum(parts);
    });
    return products;
  }

  static Block exact_block(const VariableTile& tile, Index i, Index j) {
    return tile.has_lows(i) || tile.has_lows(j) ? extended_block<true>(tile, i, j)
                                                : extended_block<false>(tile, i, j);
  }

  template <bool Lows>
  static Block extended_block(const VariableTile& tile, Index i, Index j) {
    constexpr int together = vector_registers == 32 ? columns_at_once : 1;
    Block products;
    for (Index top = 0; top < columns_at_once; top += together) {
      extended_dots<together, columns_at_once, Lows>(
          tile.exact_weighted(i + top), tile.exact_columns(j), tile.stride(), tile.padded_rows(),
          [&](Index row, Index column, Extended product)
              MLOPT_INLINE_LAMBDA { products[top + row][column] = product; });
    }
    return products;
  }

  template <class Take>
  MLOPT_INLINE static void dots(const VariableTile& tile, Index i, Index j, const Take& take) {
    if (i == j) {
      plain_dots<columns_at_once, columns_at_once, 2, true>(
          tile.weighted(i), tile.column(j), tile.stride(), tile.padded_rows(), take);
    } else {
      plain_dots<columns_at_once, columns_at_once, 1>(tile.weighted(i), tile.column(j),
                                                      tile.stride(), tile.padded_rows(), take);
    }
  }

  ExtendedMatrix& sums_;
  Index variables_;
  Index side_;
  Buffer<double> waiting_;
  Index waiting_tiles_ = 0;
  ReadAhead ahead_;
};

MLOPT_KERNELS_END
