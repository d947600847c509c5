// Kernel values between the rows of a table and some source rows, which lie across the lanes.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/buffer.hpp"
#include "core/elementary.hpp"
#include "core/point_blocks.hpp"
#include "core/threads.hpp"
#include "svm/kernel_passes.hpp"

MLOPT_KERNELS_BEGIN

/// Rows are taken from `origin` and multiplied by `root`. The Gaussian is then 2^(-|x - z|^2 / 2),
/// and the polynomial is of their dot product.
struct KernelFrame {
  KernelFrame(const Kernel& given, const Table& table)
      : kernel(given),
        origin(table.columns),
        root(std::sqrt(given.gamma * (gaussian() ? 2 * std::numbers::log2e : 1))) {
    if (kernel.kind == Kernel::Kind::precomputed) return;
    AnyReader reader(table);
    const Index count = std::min<Index>(table.rows, 64);
    const Values zeros(table.columns);
    for (Index i = 0; i < count && gaussian() && !table.sparse(); ++i)
      reader[i * table.rows / count].add_to(origin.data(), 1 / static_cast<double>(count),
                                            zeros.data());
    for (Index row = 0; row < table.rows; ++row) {
      const double square =
          reader[row].squared_distance({.values = origin.data(), .squared_norm = 0});
      largest_square = std::max(largest_square, root * root * square);
    }
  }

  [[nodiscard]] bool gaussian() const { return kernel.kind == Kernel::Kind::gaussian; }

  Kernel kernel;
  Values origin;
  double root;
  /// Of the rows in this frame. Dot products lose that many roundings of a Gaussian's exponent.
  double largest_square = 0;
};

template <class Value>
class KernelBlocks {
 public:
  using Lanes = Vector<Value>;
  static constexpr Index width = lanes_of<Value>;
  static constexpr Index block_size = points_in_block<Value>;
  /// The most rows in one call of `visit`.
  static constexpr Index dense_run = 48;

  struct Scratch {
    Buffer<Value> values;
    /// For sparse sources: a block that is zero between uses.
    std::vector<Value> block;
  };

  KernelBlocks(const KernelFrame& frame, const Table& sources)
      : frame_(frame),
        sources_(sources),
        padded_(round_up(sources.rows, block_size)),
        dot_(!frame.gaussian() || sources.sparse() ||
             (sources.columns > 4 && frame.largest_square < (sizeof(Value) == 4 ? 256 : 1e4))),
        squares_(padded_) {
    const Index columns = sources.columns;
    if (!sources.sparse()) blocks_.reserve(padded_ * columns);
    parallel_ranges(
        padded_ / block_size, 3 * block_size * sources.values_per_row(),
        [&](Index first, Index end) {
          with_reader(sources, [&](auto& reader) {
            for (Index slot = first * block_size; slot < end * block_size; ++slot) {
              Value* const target =
                  sources.sparse() ? nullptr
                                   : blocks_.data() + (slot / block_size * block_size * columns) +
                                         (slot % block_size);
              double square = 0;
              reader[std::min(slot, sources.rows - 1)].for_each([&](Index column, double entry) {
                const auto value = static_cast<Value>((entry - frame.origin[column]) * frame.root);
                if (target != nullptr) target[column * block_size] = value;
                square += double{value} * value;
              });
              squares_[slot] = static_cast<Value>(square * start_factor());
            }
          });
        });
  }

  /// The sources, with repeats of the last up to a whole block.
  [[nodiscard]] Index padded() const { return padded_; }

  /// How to cut a table for `visit`, and what all of it costs.
  [[nodiscard]] Blocks runs(const Table& table) const {
    return {.total = table.rows, .size = table.sparse() ? 480 : dense_run};
  }
  [[nodiscard]] double cycles(const Table& table) const {
    return static_cast<double>(table.rows * (padded_ + 64)) *
           static_cast<double>(16 + table.values_per_row()) / (2 * width);
  }

  /// Calls `take(row - first, slot, low, high)` with the values of a row and a block of sources.
  template <class Take>
  void visit(const Table& table, Index first, Index end, Scratch& scratch, const Take& take) const {
    if (table.sparse()) {
      visit_sparse(table, first, end, scratch, take);
      return;
    }
    const Value* rows[dense_run];
    Value squares[dense_run];
    stage_run(table, first, end - first, scratch.values, rows, squares);
    for (Index slot = 0; slot < padded_; slot += block_size) {
      if (dot_) {
        visit_block<true>(rows, squares, end - first, slot, take);
      } else {
        visit_block<false>(rows, squares, end - first, slot, take);
      }
    }
  }

 private:
  /// A dot product starts from the sum of this times each squared norm.
  [[nodiscard]] double start_factor() const { return frame_.gaussian() ? -0.5 : 0; }

  /// Writes rows in the frame. The first one pads the run.
  [[gnu::noinline]] void stage_run(const Table& table, Index first, Index count,
                                   Buffer<Value>& values, const Value** rows,
                                   Value* squares) const {
    const Index columns = table.columns;
    values.reserve(dense_run * columns);
    with_dense_reader(table, [&](auto& reader) {
      for (Index i = 0; i < dense_run; ++i) {
        rows[i] = values.data() + (i < count ? i * columns : 0);
        squares[i] = i < count ? stage(reader[first + i], values.data() + (i * columns)) : 0;
      }
    });
  }

  template <class Input>
  MLOPT_INLINE Value stage(DenseRow<Input> row, Value* target) const {
    const double* origin = frame_.origin.data();
    const double root = frame_.root;
    for (Index column = 0; column < row.columns; ++column)
      target[column] = static_cast<Value>((row.values[column] - origin[column]) * root);
    return static_cast<Value>(DenseRow<Value>{target, row.columns}.squared_norm() * start_factor());
  }

  template <bool Dot, class Take>
  [[gnu::noinline]] void visit_block(const Value* const* rows, const Value* squares, Index count,
                                     Index slot, const Take take) const {
    constexpr int together = rows_with_block<Dot>;
    const Index columns = sources_.columns;
    const Kernel kernel = frame_.kernel;
    const Value* own = squares_.data() + slot;
    for (Index first = 0; first < count; first += together) {
      Lanes sums[together][2];
      MLOPT_UNROLL
      for (int i = 0; i < 2 * together; ++i)
        sums[i / 2][i % 2] = Dot ? squares[first + (i / 2)] + load(own + (i % 2 * width)) : Lanes{};
      add_block_sums<Dot>(rows + first, blocks_.data() + (slot * columns), columns, sums);
      MLOPT_UNROLL
      for (int half = 0; half < together; half += together / 2) {
        Lanes values[together];
        MLOPT_UNROLL
        for (int i = 0; i < together; ++i)
          values[i] = Dot ? sums[half + (i / 2)][i % 2] : sums[half + (i / 2)][i % 2] / -2;
        finish(kernel, values);
        MLOPT_UNROLL
        for (Index i = 0; i < together / 2; ++i) {
          if (first + half + i < count)
            take(first + half + i, slot, values[2 * i], values[(2 * i) + 1]);
        }
      }
    }
  }

  template <class Take>
  void visit_sparse(const Table& table, Index first, Index end, Scratch& scratch,
                    const Take take) const {
    scratch.block.resize(sources_.columns * block_size);
    Value* const block = scratch.block.data();
    const double gamma = frame_.root * frame_.root;
    const auto square_factor = static_cast<Value>(gamma * start_factor());
    const Kernel kernel = frame_.kernel;
    for (Index slot = 0; slot < padded_; slot += block_size) {
      scatter_sources(slot, gamma, block);
      with_sparse_reader(table, [=, own = squares_.data() + slot](auto& reader) {
        for (Index row = first; row < end; ++row) {
          Lanes dots[] = {load(own), load(own + width)};
          const Value start = square_factor * add_block_dots(reader[row], block, dots);
          dots[0] += start;
          dots[1] += start;
          finish(kernel, dots);
          take(row - first, slot, dots[0], dots[1]);
        }
      });
      scatter_sources(slot, 0, block);
    }
  }

  /// Writes the stored values of a block of sparse sources, times `factor`.
  [[gnu::noinline]] void scatter_sources(Index slot, double factor, Value* block) const {
    with_sparse_reader(sources_, [&](auto& reader) {
      for (Index lane = 0; lane < block_size; ++lane) {
        reader[std::min(slot + lane, sources_.rows - 1)].for_each([=](Index column, double value) {
          block[(column * block_size) + lane] = static_cast<Value>(factor * value);
        });
      }
    });
  }

  template <int Count>
  MLOPT_INLINE static void finish(const Kernel& kernel, Lanes (&values)[Count]) {
    if (kernel.kind == Kernel::Kind::gaussian) {
      raise_two_to(values);
      return;
    }
    Lanes bases[Count];
    MLOPT_UNROLL
    for (int i = 0; i < Count; ++i) {
      bases[i] = values[i] + static_cast<Value>(kernel.offset);
      values[i] = broadcast(Value{1});
    }
    for (Index power = kernel.degree; power > 0; power /= 2) {
      MLOPT_UNROLL
      for (int i = 0; i < Count; ++i) {
        if (power % 2 == 1) values[i] *= bases[i];
        bases[i] *= bases[i];
      }
    }
  }

  const KernelFrame& frame_;
  Table sources_;
  Index padded_;
  bool dot_;
  Buffer<Value> blocks_;
  std::vector<Value> squares_;
};

MLOPT_KERNELS_END
