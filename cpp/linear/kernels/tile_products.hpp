// The cross-products of a tile's columns, in float64 or in extended precision.
#pragma once

#include <algorithm>

#include "linear/kernels/variables.hpp"

MLOPT_KERNELS_BEGIN

/// Adds to the lower triangle of `sums`, at the latest in `flush`.
class TileProducts {
 public:
  /// Few variables take tiles that fit the first-level cache. Those are too short to repay a sum
  /// across the lanes, so their products wait as vectors for the next tiles.
  static bool waits(Index variables) { return variables <= 160; }
  static Index tile_rows(Index variables) { return waits(variables) ? 128 : 1024; }

  explicit TileProducts(ExtendedMatrix& sums)
      : sums_(sums), variables_(sums.rows()), side_(round_up(variables_, columns_at_once)) {}

  void add_plain(const VariableTile& tile) {
    if (!waits(variables_)) {
      for_each_block(tile, [&](Index i, Index j) {
        dots(tile, i, j, [&](Index row, Index column, Doubles parts) {
          if (i + row < variables_) sums_.add(i + row, j + column, {.high = sum(parts)});
        });
      });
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
    for_each_block(tile, [&](Index i, Index j) {
      tile.has_lows(i) || tile.has_lows(j) ? add_exact_block<true>(tile, i, j)
                                           : add_exact_block<false>(tile, i, j);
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

  template <bool Lows>
  void add_exact_block(const VariableTile& tile, Index i, Index j) {
    constexpr int together = vector_registers == 32 ? columns_at_once : 1;
    for (Index top = i; top < std::min(i + columns_at_once, variables_); top += together) {
      extended_dots<together, columns_at_once, Lows>(
          tile.exact_weighted(top), tile.exact_columns(j), tile.stride(), tile.padded_rows(),
          [&](Index row, Index column, Extended product) MLOPT_INLINE_LAMBDA {
            if (top + row < variables_ && j + column <= top + row)
              sums_.add(top + row, j + column, product);
          });
    }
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
