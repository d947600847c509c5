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

  void fill() {
    const Index row_cycles = 8 + (centres_.rows() * (table_.values_per_row() + 8) / width);
    const Blocks runs{.total = table_.rows, .size = run_size};
    parallel_ranges(runs.count(), run_size * row_cycles, [&](Index first, Index end) {
      with_reader(table_, [&](auto& reader) {
        std::vector<Value> staged;
        for (Index run = first; run < end; ++run)
          fill_run(reader, runs.first(run), runs.length(run), staged);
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

  /// A block is stored column after column. The last centre pads the last block.
  void interleave(Index slot) {
    const double* sources[block_size];
    for (Index lane = 0; lane < block_size; ++lane) {
      sources[lane] = centres_[std::min(slot + lane, centres_.rows() - 1)];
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
  void fill_run(DenseReader<Input>& reader, Index first, Index count, std::vector<Value>& staged) {
    const Index columns = table_.columns;
    const Value* rows[run_size];
    Value squares[run_size] = {};
    for (Index i = 0; i < count; ++i) {
      const DenseRow<Input> row = reader[first + i];
      if constexpr (!Dot && std::is_same_v<Input, Value>) {
        rows[i] = row.values;
        if (table_.column_stride == 1) continue;
      }
      staged.resize(run_size * columns);
      Value* target = staged.data() + (i * columns);
      rows[i] = target;
      if constexpr (Dot) {
        std::fill_n(target, columns, 0.0);
        squares[i] = row.add_to(target, 1.0, origin_.data());
      } else {
        std::copy_n(row.values, columns, target);
      }
    }
    std::fill(rows + count, rows + run_size, rows[0]);
    for (Index slot = 0; slot < centres_.rows(); slot += block_size) {
      for (Index i = 0; i < count; i += rows_at_once) {
        if (centres_.rows() - slot > width) {
          fill_block<2>(rows + i, squares + i, first + i, count - i, slot);
        } else {
          fill_block<1>(rows + i, squares + i, first + i, count - i, slot);
        }
      }
    }
  }

  template <int Vectors>
  MLOPT_INLINE void fill_block(const Value* const* rows, const Value* squares, Index first,
                               Index real, Index slot) {
    const Value* block = blocks_.data() + (slot * table_.columns);
    Values sums[rows_at_once][Vectors] = {};
    add_block_sums<Dot>(rows, block, table_.columns, sums);
    MLOPT_UNROLL
    for (int row = 0; row < rows_at_once; ++row) {
      MLOPT_UNROLL
      for (int i = 0; i < Vectors; ++i) {
        if (row < real) write(first + row, slot + (i * width), sums[row][i], squares[row]);
      }
    }
  }

  /// Needs `Dot`.
  template <class Input>
  void fill_run(SparseReader<Input>& reader, Index first, Index count,
                std::vector<Value>& /*staged*/) {
    for (Index slot = 0; slot < centres_.rows(); slot += block_size) {
      const Value* block = blocks_.data() + (slot * table_.columns);
      for (Index row = first; row < first + count; ++row) {
        Values dots[2] = {};
        const Value square = add_block_dots(reader[row], block, dots);
        write(row, slot, dots[0], square);
        if (slot + width < centres_.rows()) write(row, slot + width, dots[1], square);
      }
    }
  }

  /// Writes distances, given the sums of one vector of centres and the row's squared norm.
  MLOPT_INLINE void write(Index row, Index slot, Values sums, [[maybe_unused]] Value row_square) {
    Values least = broadcast<Value>(std::numeric_limits<Value>::min() * 1e8F);
    if constexpr (Dot) {
      const Values norms = row_square + load(squared_norms_.data() + slot);
      sums = norms - (2 * sums);
      least += norms * least_share;
    }
    Output* target = output_ + (row * centres_.rows()) + slot;
    const auto roots = __builtin_convertvector(sqrt(sums), Vector<Output, width>);
    const Index count = std::min(width, centres_.rows() - slot);
    if (count == width) {
      store(target, roots);
    } else {
      MLOPT_UNROLL
      for (int lane = 0; lane < width - 1; ++lane) {
        if (lane < count) target[lane] = roots[lane];
      }
    }
    const auto sound = (sums >= least) & (sums < Value{std::numeric_limits<Output>::max()});
    if (lane_bits(~same_bits<Ints>(sound)) == 0) [[likely]]
      return;
    for (Index lane = 0; lane < count; ++lane) {
      if (sound[lane] == 0) target[lane] = measure(row, slot + lane);
    }
  }

  [[nodiscard, gnu::noinline]] Output measure(Index row, Index centre) const {
    const auto distance = static_cast<Output>(std::sqrt(with_reader(
        table_, [&](auto& reader) { return reader[row].squared_distance(exact_[centre]); })));
    if (std::isfinite(distance)) return distance;
    require_finite(table_, row, row + 1);
    reject_overflow();
  }

  const Table& table_;
  const Matrix& centres_;
  ExactCentres exact_;
  Output* output_;
  /// Dot products are taken from here.
  std::vector<double> origin_;
  Buffer<Value> blocks_;
  std::vector<Value> squared_norms_;
};

template <class Output>
void write_distances(const Table& table, const Matrix& centres, Output* output) {
  if (table.sparse() || (std::is_same_v<Output, double> && table.columns >= 32)) {
    DistanceTable<double, true, Output>(table, centres, output).fill();
  } else {
    DistanceTable<Output, false, Output>(table, centres, output).fill();
  }
}

MLOPT_KERNELS_END
