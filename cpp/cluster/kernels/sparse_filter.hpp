// The filter for CSR rows: float32 dot products at a cost per non-zero. See filter.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "cluster/kernels/filter.hpp"
#include "core/buffer.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

struct SparseFilter {
  /// Centres to a block: one cache line for each column.
  static constexpr int block_size = 16;

  static int least_group_bits(const Table& /*table*/) { return 4; }
  static Index bytes_per_row(const Table& table) { return (4 * table.values_per_row()) + 20; }
  static double cycles_per_distance(const Table& table) {
    return static_cast<double>(table.values_per_row() + 4) / 4.0;
  }

  /// Scaled float32 values. The column indices stay where they are.
  struct Tile {
    const std::int32_t** indices = nullptr;
    Index* starts = nullptr;
    float* squared_norms = nullptr;
    float* values = nullptr;
    /// Bounds the rounding of the longest row's dot product.
    float relative_error = 0;
    bool trusted = false;

    static Index bytes(const Table& table, Index first, Index count) {
      const SparseReader<float> reader(table);
      Index stored = 0;
      for (Index row = first; row < first + count; ++row) stored += reader[row].count;
      return (4 * stored) + (20 * round_up(count, lanes)) + 8;
    }

    void pack(const Table& table, const Frame& frame, Index first, Index count,
              std::byte* storage) {
      const Index padded_rows = round_up(count, lanes);
      indices = reinterpret_cast<const std::int32_t**>(storage);
      starts = reinterpret_cast<Index*>(indices + padded_rows);
      squared_norms = reinterpret_cast<float*>(starts + padded_rows + 1);
      values = squared_norms + padded_rows;
      trusted = true;
      starts[0] = 0;
      Index longest = 0;
      const double scale = frame.scale;
      with_sparse_reader(table, [&](auto& reader) {
        for (Index i = 0; i < padded_rows; ++i) {
          auto row = reader[first + std::min(i, count - 1)];
          if (i >= count) row.count = 0;
          float* target = values + starts[i];
          constexpr int width = lanes_of<double>;
          Index entry = 0;
          for (; entry + width <= row.count; entry += width)
            store(target + entry,
                  __builtin_convertvector(widen(row.values + entry) * scale, Vector<float, width>));
          for (; entry < row.count; ++entry)
            target[entry] = static_cast<float>(row.values[entry] * scale);
          squared_norms[i] = static_cast<float>(DenseRow<float>{target, row.count}.squared_norm());
          trusted = trusted && squared_norms[i] < largest_squared_norm;
          indices[i] = row.indices;
          starts[i + 1] = starts[i] + row.count;
          longest = std::max(longest, row.count);
        }
      });
      relative_error = 1.1F * rounding * static_cast<float>(longest + 16);
      trusted = trusted && relative_error < 0.05F;
    }

    MLOPT_INLINE void prefetch(const Offset* rows) const {
      for (int lane = 0; lane < lanes; ++lane) {
        __builtin_prefetch(indices[rows[lane]]);
        __builtin_prefetch(values + starts[rows[lane]]);
      }
    }
  };

  struct Centres {
    Buffer<float> values;
    std::vector<float> squared_norms;
    Index columns = 0;
    bool trusted = false;

    void pack(const Table& centres, const Frame& frame, const std::uint8_t* changed) {
      columns = centres.columns;
      const Blocks blocks{.total = centres.rows, .size = block_size};
      const Blocks spans{.total = columns, .size = 1024};
      values.reserve(blocks.count() * block_size * columns);
      squared_norms.resize(centres.rows);
      Matrix squares(blocks.count() * spans.count(), block_size);
      const auto is_changed = [&](Index block) {
        return std::count(changed + blocks.first(block), changed + blocks.end(block), 1) > 0;
      };
      parallel_ranges(squares.rows(), 16384, [&](Index first, Index end) {
        for (Index task = first; task < end; ++task) {
          const Index block = task / spans.count();
          const Index span = task % spans.count();
          for (Index lane = 0; lane < block_size && is_changed(block); lane += lanes) {
            interleave(centres, frame.scale, blocks.first(block) + lane, spans.first(span),
                       spans.end(span), squares[task] + lane);
          }
        }
      });
      for (Index slot = 0; slot < centres.rows; ++slot) {
        if (changed[slot] == 0) continue;
        double square = 0;
        for (Index span = 0; span < spans.count(); ++span)
          square += squares[(slot / block_size * spans.count()) + span][slot % block_size];
        squared_norms[slot] = static_cast<float>(square * frame.scale * frame.scale);
      }
      trusted = std::ranges::max(squared_norms) < largest_squared_norm;
    }

   private:
    /// Packs some columns of a vector of centres, and writes their sums of squares. The last centre
    /// pads the last block.
    void interleave(const Table& centres, double scale, Index slot, Index first, Index end,
                    double* squares) const {
      float* target =
          values.data() + (slot / block_size * block_size * columns) + (slot % block_size);
      const double* sources[lanes];
      for (Index lane = 0; lane < lanes; ++lane) {
        sources[lane] = static_cast<const double*>(centres.values) +
                        (centres.stored_row(std::min(slot + lane, centres.rows - 1)) * columns);
        if (slot + lane < centres.rows)
          squares[lane] = squared_norm(sources[lane] + first, end - first);
      }
      Index column = first;
      for (; column + lanes <= end; column += lanes) {
        Floats square[lanes];
        MLOPT_UNROLL
        for (Index lane = 0; lane < lanes; ++lane) {
          const double* source = sources[lane] + column;
          square[lane] = narrow(load(source) * scale, load(source + (lanes / 2)) * scale);
        }
        transpose(square);
        MLOPT_UNROLL
        for (Index i = 0; i < lanes; ++i) store(target + ((column + i) * block_size), square[i]);
      }
      for (; column < end; ++column) {
        for (Index lane = 0; lane < lanes; ++lane)
          target[(column * block_size) + lane] = static_cast<float>(sources[lane][column] * scale);
      }
    }
  };

  class Batch {
   public:
    template <class Rows>
    MLOPT_INLINE Batch(const Tile& tile, const Centres& centres, Rows rows, float caution = 1)
        : squared_norm_(rows.read(tile.squared_norms)),
          tile_(tile),
          centres_(centres),
          relative_(caution * tile.relative_error) {
      for (int lane = 0; lane < lanes; ++lane) rows_[lane] = rows[lane];
      if constexpr (requires { rows.count; }) used_ = std::min<Index>(rows.count, lanes);
    }

    template <class Visit>
    MLOPT_INLINE void scan(Index first, Index count, const Visit& visit) const {
      const Index end = first + count;
      for (Index slot = first; slot < end; slot += block_size) {
        Floats dots[block_size];
        multiply(slot, dots);
        for (Index i = 0; i < std::min<Index>(block_size, end - slot); ++i) {
          visit(slot + i, (squared_norm_ + centres_.squared_norms[slot + i]) - (2 * dots[i]));
        }
      }
    }

    /// The two squared norms add up to at most three times the row's plus twice the estimate.
    [[nodiscard]] MLOPT_INLINE Floats error(Floats estimate) const {
      return (1.2F * relative_ * ((3 * squared_norm_) + (2 * estimate))) + smallest_resolved;
    }
    [[nodiscard]] MLOPT_INLINE Floats lower(Floats estimate) const {
      return lower_from_error(*this, estimate);
    }
    [[nodiscard]] MLOPT_INLINE Floats upper(Floats estimate) const {
      return upper_from_error(*this, estimate);
    }
    [[nodiscard]] MLOPT_INLINE Floats blur() const { return 100 * error(Floats{}); }

   private:
    [[gnu::noinline]] void multiply(Index slot, Floats* dots) const {
      constexpr int vectors = block_size / lanes;
      const float* block = centres_.values.data() + (slot * centres_.columns);
      for (int lane = 0; lane < lanes; ++lane) {
        const Index row = rows_[lane];
        const std::int32_t* indices = tile_.indices[row];
        const float* values = tile_.values + tile_.starts[row];
        const Index count = lane < used_ ? tile_.starts[row + 1] - tile_.starts[row] : 0;
        Floats even[vectors] = {};
        Floats odd[vectors] = {};
        const auto add = [&](Floats* sums, Index entry) {
          const float* line = block + (Index{indices[entry]} * block_size);
          MLOPT_UNROLL
          for (int i = 0; i < vectors; ++i) sums[i] += values[entry] * load(line + (i * lanes));
        };
        for (Index entry = 0; entry + 1 < count; entry += 2) {
          add(even, entry);
          add(odd, entry + 1);
        }
        if (count % 2 != 0) add(even, count - 1);
        MLOPT_UNROLL
        for (int i = 0; i < vectors; ++i) dots[(i * lanes) + lane] = even[i] + odd[i];
      }
      for (int i = 0; i < vectors; ++i) transpose(dots + (i * lanes));
    }

    Floats squared_norm_;
    Index rows_[lanes];
    const Tile& tile_;
    const Centres& centres_;
    Index used_ = lanes;
    float relative_;
  };
};

MLOPT_KERNELS_END
