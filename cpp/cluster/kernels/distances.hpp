// All distances between rows and centres, to the precision of the output type.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "cluster/kernels/exact_centres.hpp"
#include "core/buffer.hpp"

MLOPT_KERNELS_BEGIN

/// Dense rows use direct differences in `Output`, with the centres across the lanes. Sparse rows
/// use dot products in float64. Results that lost digits or range are measured again exactly.
template <class Output>
class DistanceTable {
 public:
  DistanceTable(const Table& table, const Matrix& centres, Output* output)
      : table_(table), centres_(centres), exact_(centres, table), output_(output) {}

  void fill() {
    if (table_.sparse()) {
      fill_with<double, SparseReader>();
    } else {
      fill_with<Output, DenseReader>();
    }
  }

 private:
  static constexpr int rows_at_once = 4;

  /// Blocks of two vectors of centres, column after column. The last centre pads the last block.
  template <class Value>
  [[nodiscard]] Buffer<Value> interleaved() const {
    constexpr Index width = 2 * lanes_of<Value>;
    const Index columns = centres_.columns();
    Buffer<Value> blocks(round_up(centres_.rows(), width) * columns);
    parallel_ranges(divide_up(centres_.rows(), width), width * columns, [&](Index first, Index end) {
      for (Index slot = first * width; slot < end * width; slot += width) {
        const double* sources[width];
        for (Index lane = 0; lane < width; ++lane) sources[lane] = centres_[std::min(slot + lane, centres_.rows() - 1)];
        Value* target = blocks.data() + (slot * columns);
        for (Index column = 0; column < columns; ++column) {
          for (const double* source : sources) *target++ = static_cast<Value>(source[column]);
        }
      }
    });
    return blocks;
  }

  template <class Value, template <class> class Reader>
  void fill_with() {
    const Buffer<Value> blocks = interleaved<Value>();
    const Index row_cycles = 8 + (centres_.rows() * (table_.values_per_row() + 8) / lanes_of<Value>);
    // Runs of at least 32 rows reuse each block of centres while it is in cache.
    parallel_ranges(divide_up(table_.rows, 32), 32 * row_cycles, [&](Index first, Index end) {
      with_typed<Reader>(table_, [&](auto& reader) {
        std::vector<Value> staged;
        for (Index row = 32 * first; row < std::min(32 * end, table_.rows); row += 32) {
          fill_run(reader, blocks.data(), row, std::min<Index>(32, table_.rows - row), staged);
        }
      });
    });
  }

  template <class Input>
  void fill_run(DenseReader<Input>& reader, const Output* blocks, Index first, Index count,
                std::vector<Output>& staged) {
    constexpr Index width = lanes_of<Output>;
    const Index columns = table_.columns;
    staged.resize(round_up(count, rows_at_once) * columns);
    const Output* rows[32];
    for (Index i = 0; i < count; ++i) {
      const Input* values = reader[first + i].values;
      if constexpr (std::is_same_v<Input, Output>) {
        rows[i] = values;
        if (table_.column_stride == 1) continue;
      }
      rows[i] = staged.data() + (i * columns);
      std::copy_n(values, columns, staged.data() + (i * columns));
    }
    std::fill(rows + count, rows + round_up(count, rows_at_once), rows[0]);
    for (Index slot = 0; slot < centres_.rows(); slot += 2 * width) {
      for (Index i = 0; i < count; i += rows_at_once) {
        const Index real = std::min<Index>(rows_at_once, count - i);
        if (centres_.rows() - slot > width) {
          fill_block<2>(rows + i, blocks + (slot * columns), first + i, real, slot);
        } else {
          fill_block<1>(rows + i, blocks + (slot * columns), first + i, real, slot);
        }
      }
    }
  }

  template <int Vectors>
  MLOPT_INLINE void fill_block(const Output* const* rows, const Output* block, Index first,
                               Index real, Index slot) {
    constexpr Index width = lanes_of<Output>;
    Vector<Output> sums[rows_at_once][Vectors] = {};
    for (Index column = 0; column < table_.columns; ++column) {
      MLOPT_UNROLL
      for (int row = 0; row < rows_at_once; ++row) {
        MLOPT_UNROLL
        for (int i = 0; i < Vectors; ++i) {
          const auto difference = rows[row][column] - load(block + (((2 * column) + i) * width));
          sums[row][i] += difference * difference;
        }
      }
    }
    constexpr Output least = std::numeric_limits<Output>::min() * 1e8F;
    MLOPT_UNROLL
    for (int row = 0; row < rows_at_once; ++row) {
      MLOPT_UNROLL
      for (int i = 0; i < Vectors; ++i) {
        if (row < real) write<Output>(first + row, slot + (i * width), sums[row][i], broadcast(least));
      }
    }
  }

  template <class Input>
  void fill_run(SparseReader<Input>& reader, const double* blocks, Index first, Index count,
                std::vector<double>& /*staged*/) {
    constexpr Index width = lanes_of<double>;
    for (Index slot = 0; slot < centres_.rows(); slot += 2 * width) {
      const double* block = blocks + (slot * table_.columns);
      double norms[2 * width];
      for (Index lane = 0; lane < 2 * width; ++lane) {
        norms[lane] = exact_[std::min(slot + lane, centres_.rows() - 1)].squared_norm;
      }
      for (Index row = first; row < first + count; ++row) {
        Doubles dots[2] = {};
        double square = 0;
        reader[row].for_each([&](Index column, double value) {
          dots[0] += value * load(block + (2 * column * width));
          dots[1] += value * load(block + (((2 * column) + 1) * width));
          square += value * value;
        });
        for (Index i = 0; i < 2 && slot + (i * width) < centres_.rows(); ++i) {
          const Doubles squares = square + load(norms + (i * width));
          write<double>(row, slot + (i * width), squares - (2 * dots[i]), squares * 0x1p-10);
        }
      }
    }
  }

  /// Writes the roots of a vector of squared distances, of which those below `least` are unsound.
  template <class Value>
  MLOPT_INLINE void write(Index row, Index slot, Vector<Value> squares, Vector<Value> least) {
    constexpr int width = lanes_of<Value>;
    Output* target = output_ + (row * centres_.rows()) + slot;
    const auto roots = __builtin_convertvector(sqrt(squares), Vector<Output, width>);
    const Index count = std::min<Index>(width, centres_.rows() - slot);
    if (count == width) {
      store(target, roots);
    } else {
      MLOPT_UNROLL
      for (int lane = 0; lane < width - 1; ++lane) {
        if (lane < count) target[lane] = roots[lane];
      }
    }
    const auto sound = (squares >= least) & (squares < Value{std::numeric_limits<Output>::max()});
    if (lane_bits(~same_bits<Ints>(sound)) == 0) [[likely]] return;
    for (Index lane = 0; lane < count; ++lane) {
      if (sound[lane] == 0) target[lane] = measure(row, slot + lane);
    }
  }

  [[nodiscard, gnu::noinline]] Output measure(Index row, Index centre) const {
    const auto distance = static_cast<Output>(std::sqrt(
        with_reader(table_, [&](auto& reader) { return reader[row].squared_distance(exact_[centre]); })));
    if (std::isfinite(distance)) return distance;
    require_finite(table_, row, row + 1);
    reject_overflow();
  }

  const Table& table_;
  const Matrix& centres_;
  ExactCentres exact_;
  Output* output_;
};

MLOPT_KERNELS_END
