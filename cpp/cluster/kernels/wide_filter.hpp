// The filter for many columns: exact int16 dot products of rounded vectors, at twice the
// rate of float32 and half the memory. See filter.hpp, and docs/architecture.md for the bound.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "cluster/kernels/filter.hpp"
#include "core/buffer.hpp"
#include "core/integer_products.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

struct WideFilter {
  /// Which of the two product kernels suits the table.
  static bool lengthwise(const Table& table) { return table.columns >= 128; }
  static Index pairs_per_row(const Table& table) {
    return round_up(divide_up(table.columns, 2), lengthwise(table) ? lanes : 1);
  }

  /// The interleaved kernel is quickest on two vectors of centres.
  static int least_group_bits(const Table& table) {
    constexpr int interleaved = lanes == 16 ? 5 : 4;
    return lengthwise(table) ? 2 : interleaved;
  }
  static Index bytes_per_row(const Table& table) { return (4 * pairs_per_row(table)) + 8; }
  static double cycles_per_distance(const Table& table) {
    return static_cast<double>(table.columns + 16) / (4.0 * lanes);
  }

  /// Each row is `step * integers`, held as pairs of int16. The step is the least-squares one,
  /// which makes the rounding error orthogonal to the rounded row.
  struct Tile {
    std::int32_t* integers = nullptr;
    float* steps = nullptr;
    float* squared_norms = nullptr;
    Index pairs = 0;
    /// The greatest rounding error of a row, relative to its norm.
    float relative_error = 0;
    bool trusted = false;

    static Index bytes(const Table& table, Index /*first*/, Index count) {
      return (round_up(count, lanes) * bytes_per_row(table)) + (Index{4} * lanes);
    }

    void pack(const Table& table, const Frame& frame, Index first, Index count,
              std::byte* storage) {
      const Index padded_rows = round_up(count, lanes);
      pairs = pairs_per_row(table);
      const Index width = round_up(2 * pairs, lanes);
      steps = reinterpret_cast<float*>(storage);
      squared_norms = steps + padded_rows;
      integers = reinterpret_cast<std::int32_t*>(squared_norms + padded_rows);
      relative_error = 0;
      trusted = true;
      std::vector<float> staged(lanes * width);
      with_reader(table, [&](auto& reader) {
        for (Index row = 0; row < count && trusted; row += lanes) {
          for (Index lane = 0; lane < std::min<Index>(lanes, count - row); ++lane) {
            frame.place(reader[first + row + lane], staged.data() + (lane * width));
          }
          round_rows(staged.data(), width, row);
        }
      });
    }

    MLOPT_INLINE void prefetch(const Offset* rows) const {
      for (Index pair = 0; pair < std::min<Index>(pairs, 64); pair += 16) {
        MLOPT_UNROLL
        for (int lane = 0; lane < lanes; ++lane)
          __builtin_prefetch(integers + (rows[lane] * pairs) + pair);
      }
    }

   private:
    /// Scales `lanes` rows to a norm just inside int16, so that no dot product overflows int32.
    void round_rows(const float* staged, Index width, Index first) {
      Floats squares[lanes] = {};
      for (Index column = 0; column < width; column += lanes) {
        MLOPT_UNROLL
        for (int lane = 0; lane < lanes; ++lane) {
          const Floats value = load(staged + (lane * width) + column);
          squares[lane] += value * value;
        }
      }
      const Floats square = sum_each(squares);
      if (lane_bits(~(square < largest_squared_norm)) != 0) {
        trusted = false;
        return;
      }
      const Ints resolved = square > 1e-30F;
      const Floats factor = resolved ? 32500 / sqrt(square) : Floats{};

      Floats along[lanes];
      Floats errors[lanes];
      Ints exact_squares[lanes];
      for (int lane = 0; lane < lanes; ++lane) {
        auto* target = reinterpret_cast<std::int16_t*>(integers + ((first + lane) * pairs));
        const Floats row_factor = broadcast(factor[lane]);
        Floats row_along{};
        Floats row_errors{};
        PairSums row_squares{};
        for (Index column = 0; column < width; column += lanes) {
          const Floats scaled = load(staged + (lane * width) + column) * row_factor;
          const Ints rounded = round_to_ints(scaled);
          const Floats error = scaled - to_floats(rounded);
          row_along += error * scaled;
          row_errors += error * error;
          row_squares.add(rounded, rounded & 0xffff);
          store_shorts(target + column, rounded);  // Overshoots into the row that comes next.
        }
        along[lane] = row_along - row_errors;
        errors[lane] = row_errors;
        exact_squares[lane] = row_squares.total();
      }
      const Floats rounded_square = max(to_floats(sum_each(exact_squares)), broadcast(1.0F));
      const Floats step = resolved ? (1 + (sum_each(along) / rounded_square)) / factor : Floats{};
      store(steps + first, step);
      store(squared_norms + first, (step * rounded_square) * step);
      const Floats error = sqrt(sum_each(errors) / rounded_square) * 1.01F;
      for (int lane = 0; lane < lanes; ++lane)
        relative_error = std::max(relative_error, error[lane]);
    }
  };

  /// Laid out for the product kernel in use.
  struct Centres {
    Buffer<std::int32_t> integers;
    std::vector<float> steps;
    std::vector<float> squared_norms;
    float relative_error = 0;
    float largest_norm = 0;
    bool lengthwise = false;
    bool trusted = false;

    void pack(const Table& centres, const Frame& frame, const std::uint8_t* changed) {
      const Index pairs = pairs_per_row(centres);
      lengthwise = WideFilter::lengthwise(centres);
      const Blocks blocks{.total = centres.rows, .size = lanes};
      integers.reserve(blocks.count() * lanes * pairs);
      steps.resize(blocks.count() * lanes);
      squared_norms.resize(blocks.count() * lanes);
      tiles_.resize(blocks.count());
      parallel_ranges(blocks.count(), 2 * lanes * centres.columns, [&](Index first, Index end) {
        const Buffer<std::byte> storage(Tile::bytes(centres, 0, lanes));
        for (Index block = first; block < end; ++block) {
          const Index slot = blocks.first(block);
          if (std::count(changed + slot, changed + blocks.end(block), 1) == 0) continue;
          tiles_[block].pack(centres, frame, slot, blocks.length(block), storage.data());
          if (tiles_[block].trusted) lay_out(tiles_[block], slot);
        }
      });
      trusted = std::ranges::all_of(tiles_, &Tile::trusted);
      relative_error = std::ranges::max(tiles_, {}, &Tile::relative_error).relative_error;
      largest_norm = 1.001F * std::sqrt(std::ranges::max(squared_norms));
    }

   private:
    void lay_out(const Tile& tile, Index slot) {
      std::copy_n(tile.steps, lanes, steps.data() + slot);
      std::copy_n(tile.squared_norms, lanes, squared_norms.data() + slot);
      std::int32_t* target = integers.data() + (slot * tile.pairs);
      if (lengthwise) {
        std::copy_n(tile.integers, lanes * tile.pairs, target);
        return;
      }
      for (Index pair = 0; pair < tile.pairs; ++pair) {
        MLOPT_UNROLL
        for (int lane = 0; lane < lanes; ++lane) {
          target[(pair * lanes) + lane] = tile.integers[(lane * tile.pairs) + pair];
        }
      }
    }

    /// Kept for their errors and trust; their storage is gone.
    std::vector<Tile> tiles_;
  };

  class Batch {
   public:
    template <class Rows>
    MLOPT_INLINE Batch(const Tile& tile, const Centres& centres, Rows rows, float caution = 1)
        : squared_norm_(rows.read(tile.squared_norms)),
          minus_twice_step_(-2 * rows.read(tile.steps)),
          centres_(centres),
          pairs_(tile.pairs) {
      MLOPT_UNROLL
      for (int lane = 0; lane < lanes; ++lane)
        starts_[lane] = tile.integers + (rows[lane] * pairs_);
      if constexpr (requires { rows.count; }) used_ = std::min<Index>(rows.count, lanes);
      const float relative = std::max(tile.relative_error, centres.relative_error);
      first_order_ = caution * 2 * relative;
      second_order_ = caution * ((40 * rounding) + (6 * relative * relative));
      twice_norm_ = 2 * root_or_more(squared_norm_);
    }

    template <class Visit>
    MLOPT_INLINE void scan(Index first, Index count, const Visit& visit) const {
      const Index end = first + count;
      for (Index slot = first, here = 0; slot < end; slot += here) {
        Floats dots[2 * lanes];
        here = multiply(slot, end - slot, dots);
        const float* steps = centres_.steps.data() + slot;
        const float* squared_norms = centres_.squared_norms.data() + slot;
        MLOPT_PRAGMA(GCC unroll 4)
        for (Index i = 0; i < here; ++i) {
          visit(slot + i,
                ((dots[i] * steps[i]) * minus_twice_step_) + (squared_norm_ + squared_norms[i]));
        }
      }
    }

    [[nodiscard]] MLOPT_INLINE Floats error(Floats estimate) const {
      const Floats reach = min((twice_norm_ * root_or_more(estimate)) + estimate,
                               twice_norm_ * centres_.largest_norm);
      return (first_order_ * reach) + (second_order_ * ((3 * squared_norm_) + (2 * estimate))) +
             smallest_resolved;
    }
    [[nodiscard]] MLOPT_INLINE Floats lower(Floats estimate) const {
      return lower_from_error(*this, estimate);
    }
    [[nodiscard]] MLOPT_INLINE Floats upper(Floats estimate) const {
      return upper_from_error(*this, estimate);
    }
    [[nodiscard]] MLOPT_INLINE Floats blur() const {
      const float share = (4e4F * first_order_ * first_order_) + (300 * second_order_);
      return (std::min(share, 0.05F) * squared_norm_) + (100 * smallest_resolved);
    }

   private:
    /// Multiplies by as many of `count` centres as one kernel call takes, and returns how many.
    MLOPT_INLINE Index multiply(Index slot, Index count, Floats* dots) const {
      const std::int32_t* centres = centres_.integers.data() + (slot * pairs_);
      if (centres_.lengthwise) {
        static constexpr std::array kernels{multiply_lengthwise<1>, multiply_lengthwise<2>,
                                            multiply_lengthwise<3>, multiply_lengthwise<4>};
        count = std::min<Index>(count, 4);
        kernels[count - 1](starts_, used_, centres, pairs_, dots);
      } else if (count > lanes) {
        count = std::min<Index>(count, 2 * lanes);
        multiply_interleaved<2>(starts_, used_, centres, pairs_, dots);
      } else {
        multiply_interleaved<1>(starts_, used_, centres, pairs_, dots);
      }
      return count;
    }

    Floats squared_norm_;
    Floats minus_twice_step_;
    Floats twice_norm_;
    const std::int32_t* starts_[lanes];
    const Centres& centres_;
    Index pairs_;
    Index used_ = lanes;
    float first_order_;
    float second_order_;
  };
};

MLOPT_KERNELS_END
