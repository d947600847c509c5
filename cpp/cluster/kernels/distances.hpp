// All distances between rows and centres, to the precision of the output type.
//
// The centres lie across the lanes. Direct differences lose no digits. Dot products halve the
// arithmetic, and suit sparse rows, but cancel when a row is near a centre; so they are used in
// float64 only. Any result that lost digits or range is measured again exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "cluster/kernels/exact_centres.hpp"
#include "cluster/kernels/frame.hpp"
#include "core/buffer.hpp"
#include "core/point_blocks.hpp"

MLOPT_KERNELS_BEGIN

/// Computes in `Value`, by dot products if `Dot`, and writes `Output`.
template <class Value, bool Dot, class Output>
class DistanceTable {
 public:
  DistanceTable(const Table& table, const Matrix& centres, Output* output)
      : table_(table),
        centres_(centres),
        centre_count_(centres.rows()),
        exact_(centres, table),
        output_(output),
        origin_(Dot && !table.sparse() ? Frame(centres.table(), centres.table()).origin
                                       : std::vector<double>(table.columns)),
        blocks_(round_up(centres.rows(), block_size) * table.columns),
        squared_norms_(round_up(centres.rows(), block_size)) {
    parallel_ranges(divide_up(centres.rows(), block_size), 2 * block_size * table.columns,
                    [&](Index first, Index end) {
                      for (Index block = first; block < end; ++block)
                        interleave(block * block_size);
                    });
  }

  void fill_dense() const {
    for_each_range([&](Index first, Index end) {
      Run run;
      with_dense_reader(table_, [&](auto& reader) {
        for (; first < end; first += run_size) {
          stage(reader, first, std::min(run_size, end - first), run);
          fill_run(run);
        }
      });
    });
  }

  void fill_sparse() const
    requires Dot
  {
    for_each_range([&](Index first, Index end) {
      with_sparse_reader(table_, [&](auto& reader) {
        for (; first < end; first += run_size)
          fill_run(reader, first, std::min(run_size, end - first));
      });
    });
  }

 private:
  using Values = Vector<Value>;
  static constexpr Index width = lanes_of<Value>;
  static constexpr Index block_size = points_in_block<Value>;
  static constexpr int rows_at_once = rows_with_block<Dot>;
  /// Rows that use a block of centres while it is in cache.
  static constexpr Index run_size = 36;
  /// A dot product that cancels to less than this share of the squared norms has lost too much.
  static constexpr double least_share = 0x1p-10;

  /// Dense rows as the arithmetic takes them. The first one pads the run.
  struct Run {
    Index first = 0;
    Index count = 0;
    const Value* rows[run_size] = {};
    Value squares[run_size] = {};
    /// For rows that cannot be read in place.
    Buffer<Value> staged;
  };

  /// Calls `body(first row, end row)` on ranges of whole runs.
  template <class Body>
  void for_each_range(const Body& body) const {
    const Index row_cycles = 8 + (centre_count_ * (table_.values_per_row() + 8) / width);
    const Blocks runs{.total = table_.rows, .size = run_size};
    parallel_ranges(runs.count(), run_size * row_cycles,
                    [&](Index first, Index end) { body(runs.first(first), runs.end(end - 1)); });
  }

  /// A block is stored column after column. The last centre pads the last block.
  void interleave(Index slot) {
    const double* sources[block_size];
    for (Index lane = 0; lane < block_size; ++lane) {
      sources[lane] = centres_[std::min(slot + lane, centre_count_ - 1)];
      if constexpr (Dot)
        squared_norms_[slot + lane] =
            squared_distance(sources[lane], origin_.data(), table_.columns);
    }
    Value* target = blocks_.data() + (slot * table_.columns);
    for (Index column = 0; column < table_.columns; ++column) {
      for (const double* source : sources)
        *target++ = static_cast<Value>(source[column] - origin_[column]);
    }
  }

  template <class Input>
  void stage(DenseReader<Input>& reader, Index first, Index count, Run& run) const {
    const Index columns = table_.columns;
    run.first = first;
    run.count = count;
    const bool in_place = !Dot && std::is_same_v<Input, Value> && table_.column_stride == 1;
    if (!in_place) run.staged.reserve(run_size * columns);
    for (Index i = 0; i < count; ++i) {
      const DenseRow<Input> row = reader[first + i];
      if constexpr (!Dot && std::is_same_v<Input, Value>) {
        run.rows[i] = row.values;
        if (in_place) continue;
      }
      Value* target = run.staged.data() + (i * columns);
      run.rows[i] = target;
      if constexpr (Dot) {
        std::fill_n(target, columns, 0.0);
        run.squares[i] = row.add_to(target, 1.0, origin_.data());
      } else {
        row.for_each(
            [=](Index column, Input value) { target[column] = static_cast<Value>(value); });
      }
    }
    std::fill(run.rows + count, run.rows + run_size, run.rows[0]);
  }

  [[gnu::noinline]] void fill_run(const Run& run) const {
    for (Index slot = 0; slot < centre_count_; slot += block_size) {
      for (Index top = 0; top < run.count; top += rows_at_once)
        centre_count_ - slot > width ? fill_block<2>(run, top, slot)
                                     : fill_block<1>(run, top, slot);
    }
  }

  template <int Vectors>
  MLOPT_INLINE void fill_block(const Run& run, Index top, Index slot) const {
    const Value* block = blocks_.data() + (slot * table_.columns);
    Values sums[rows_at_once][Vectors] = {};
    add_block_sums<Dot>(run.rows + top, block, table_.columns, sums);
    // The sums leave their registers, so that the loop that writes them need not be unrolled.
    Values spilled[rows_at_once][Vectors];
    MLOPT_UNROLL
    for (int i = 0; i < rows_at_once * Vectors; ++i)
      spilled[i / Vectors][i % Vectors] = sums[i / Vectors][i % Vectors];
    for (Index row = top, end = std::min(run.count, top + rows_at_once); row < end; ++row) {
      MLOPT_UNROLL
      for (int i = 0; i < Vectors; ++i)
        write(run.first + row, slot + (i * width), spilled[row - top][i], run.squares[row]);
    }
  }

  template <class Input>
  void fill_run(const SparseReader<Input>& reader, Index first, Index count) const {
    for (Index slot = 0; slot < centre_count_; slot += block_size) {
      const Value* block = blocks_.data() + (slot * table_.columns);
      for (Index row = first; row < first + count; ++row) {
        Values dots[2] = {};
        const Value square = add_block_dots(reader[row], block, dots);
        write(row, slot, dots[0], square);
        if (slot + width < centre_count_) write(row, slot + width, dots[1], square);
      }
    }
  }

  /// Writes distances, given the sums of one vector of centres and the row's squared norm.
  MLOPT_INLINE void write(Index row, Index slot, Values sums,
                          [[maybe_unused]] Value row_square) const {
    Values least = broadcast<Value>(std::numeric_limits<Value>::min() * 1e8F);
    if constexpr (Dot) {
      const Values norms = row_square + load(squared_norms_.data() + slot);
      sums = norms - (2 * sums);
      least += norms * least_share;
    }
    Output* target = output_ + (row * centre_count_) + slot;
    const auto roots = __builtin_convertvector(sqrt(sums), Vector<Output, width>);
    const Index count = std::min(width, centre_count_ - slot);
    if (count == width) {
      store(target, roots);
    } else {
      MLOPT_UNROLL
      for (int lane = 0; lane < width - 1; ++lane) {
        if (lane < count) target[lane] = roots[lane];
      }
    }
    const auto sound = (sums >= least) & (sums < Value{std::numeric_limits<Output>::max()});
    const LaneBits unsound = lane_bits(~same_bits<Ints>(sound));
    if (unsound != 0) [[unlikely]]
      measure(row, slot, count, unsound);
  }

  /// Writes exact distances for some of `count` centres. A double has two bits in `wanted`.
  [[gnu::noinline]] void measure(Index row, Index slot, Index count, LaneBits wanted) const {
    AnyReader reader(table_);
    for (Index centre = slot; centre < slot + count; ++centre, wanted >>= lanes / width) {
      if ((wanted & 1U) == 0) continue;
      const auto distance =
          static_cast<Output>(std::sqrt(reader[row].squared_distance(exact_[centre])));
      output_[(row * centre_count_) + centre] = distance;
      if (std::isfinite(distance)) continue;
      require_finite(table_, row, row + 1);
      reject_overflow();
    }
  }

  const Table& table_;
  const Matrix& centres_;
  Index centre_count_;
  ExactCentres exact_;
  Output* output_;
  /// Dot products are taken from here.
  std::vector<double> origin_;
  Buffer<Value> blocks_;
  std::vector<Value> squared_norms_;
};

template <class Output>
void write_distances(const Table& table, const Matrix& centres, Output* output) {
  if (table.sparse()) {
    DistanceTable<double, true, Output>(table, centres, output).fill_sparse();
    return;
  }
  if constexpr (std::is_same_v<Output, double>) {
    if (table.columns >= 32) {
      DistanceTable<double, true, double>(table, centres, output).fill_dense();
      return;
    }
  }
  DistanceTable<Output, false, Output>(table, centres, output).fill_dense();
}

MLOPT_KERNELS_END
