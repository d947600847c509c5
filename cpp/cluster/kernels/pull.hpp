// The pass of the geometric median: distances and directions from one point to all rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/frame.hpp"
#include "core/interrupt.hpp"
#include "core/matrix_product.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

/// Adds `part` of the rows to `total`. Of two rows equally near, the earlier stays the nearest.
inline void merge(Pull& total, const Pull& part) {
  total.distance += part.distance;
  total.stiffness += part.stiffness;
  total.weight += part.weight;
  total.weight_at_point += part.weight_at_point;
  for (std::size_t column = 0; column < total.force.size(); ++column)
    total.force[column] += part.force[column];
  if (part.nearest_distance < total.nearest_distance) {
    total.nearest_distance = part.nearest_distance;
    total.nearest_row = part.nearest_row;
  }
}

/// Rows that stay in cache between their two readings.
constexpr Index pull_run = 64;

/// Adds all of a run of rows but their force. Replaces their squared distances, which have room
/// for a whole run, by what their differences are multiplied by for that.
[[gnu::noinline]] inline void count_rows(Pull& part, Weights weights, Index first, Index count,
                                         double* values) {
  const Index padded = round_up(count, lanes_of<double>);
  double own[pull_run];
  weights.values != nullptr ? std::copy_n(weights.values + first, count, own)
                            : std::fill_n(own, count, 1.0);
  std::fill(own + count, own + padded, 0.0);
  std::fill(values + count, values + padded, values[0]);
  double distances[pull_run];
  Doubles weight{};
  Doubles distance{};
  Doubles stiffness{};
  Doubles nearest = broadcast(part.nearest_distance);
  for (Index i = 0; i < padded; i += lanes_of<double>) {
    const Doubles lengths = sqrt(load(values + i));
    const Doubles factors = lengths > 0 ? load(own + i) / lengths : Doubles{};
    store(distances + i, lengths);
    store(values + i, factors);
    weight += load(own + i);
    distance += load(own + i) * lengths;
    stiffness += factors;
    nearest = min(lengths, nearest);
  }
  part.weight += sum(weight);
  part.distance += sum(distance);
  part.stiffness += sum(stiffness);
  if (lane_bits(same_bits<Ints>((nearest < part.nearest_distance) | (nearest == 0))) == 0) return;
  for (Index i = 0; i < count; ++i) {
    if (distances[i] == 0) part.weight_at_point += own[i];
    if (distances[i] >= part.nearest_distance) continue;
    part.nearest_distance = distances[i];
    part.nearest_row = first + i;
  }
}

inline void pull_sparse(const Table& table, Weights weights, Point point, Index first, Index end,
                        Pull& part) {
  with_sparse_reader(table, [&](auto& reader) {
    for (; first < end; first += pull_run) {
      const Index count = std::min(pull_run, end - first);
      double factors[pull_run];
      for (Index i = 0; i < count; ++i) factors[i] = reader[first + i].squared_distance(point);
      count_rows(part, weights, first, count, factors);
      for (Index i = 0; i < count; ++i)
        reader[first + i].add_to(part.force.data(), factors[i], point.values);
      if (first / pull_run % 64 == 0) check_interrupt();
    }
  });
}

inline void pull_by_row(const Table& table, Weights weights, const double* position, Index first,
                        Index end, Pull& part) {
  constexpr Index width = lanes_of<double>;
  const Index stride = round_up(table.columns, width);
  const Index run = std::clamp<Index>(4096 / stride / width * width, width, pull_run);
  Matrix differences(run + 1, stride);
  double* const force = differences[run];
  with_dense_reader(table, [&](auto& reader) {
    for (; first < end; first += run) {
      const Index count = std::min(run, end - first);
      double factors[pull_run];
      for (Index i = 0; i < count; ++i)
        reader[first + i].write_difference(differences[i], position);
      for (Index top = 0; top < count; top += width) {
        Doubles squares[width] = {};
        for (Index column = 0; column < stride; column += width) {
          MLOPT_UNROLL
          for (Index i = 0; i < width; ++i)
            squares[i] += load(differences[top + i] + column) * load(differences[top + i] + column);
        }
        transpose(squares);
        MLOPT_UNROLL
        for (Index i = 1; i < width; ++i) squares[0] += squares[i];
        store(factors + top, squares[0]);
      }
      count_rows(part, weights, first, count, factors);
      add_transposed_product({factors, 1}, {differences[0], stride},
                             {.rows = 1, .depth = count, .columns = stride}, {force, 0});
      if (first / run % 64 == 0) check_interrupt();
    }
  });
  for (Index column = 0; column < table.columns; ++column) part.force[column] += force[column];
}

/// For whole runs of a column-major table.
template <class Value>
void pull_by_column(const Table& table, Weights weights, const double* position, Index first,
                    Index end, Pull& part) {
  constexpr Index width = lanes_of<double>;
  std::vector<double> forces(table.columns * width);
  for (; first < end; first += pull_run) {
    const Value* const start = static_cast<const Value*>(table.values) + first;
    double factors[pull_run];
    for (Index top = 0; top < pull_run; top += 8 * width) {
      Doubles squares[8] = {};
      for (Index column = 0; column < table.columns; ++column) {
        const Value* values = start + (column * table.column_stride) + top;
        MLOPT_UNROLL
        for (Index i = 0; i < 8; ++i) {
          const Doubles difference = widen(values + (i * width)) - position[column];
          squares[i] += difference * difference;
        }
      }
      MLOPT_UNROLL
      for (Index i = 0; i < 8; ++i) store(factors + top + (i * width), squares[i]);
    }
    count_rows(part, weights, first, pull_run, factors);
    for (Index column = 0; column < table.columns; ++column) {
      const Value* values = start + (column * table.column_stride);
      Doubles total = load(forces.data() + (column * width));
      MLOPT_UNROLL
      for (Index i = 0; i < pull_run; i += width) {
        if (i * sizeof(Value) % 64 == 0) __builtin_prefetch(values + pull_run + i, 0, 2);
        total += (widen(values + i) - position[column]) * load(factors + i);
      }
      store(forces.data() + (column * width), total);
    }
    if (first / pull_run % 64 == 0) check_interrupt();
  }
  for (Index column = 0; column < table.columns; ++column)
    part.force[column] += sum(load(forces.data() + (column * width)));
}

inline Pull measure_pull(const Table& table, Weights weights, const double* position) {
  const Point point{.values = position, .squared_norm = squared_norm(position, table.columns)};
  const Index row_cycles = 24 + table.values_per_row();
  // Few enough blocks that their sums stay small beside the data.
  const Index size =
      std::max({divide_up(table.rows, 64), 32 * table.columns / row_cycles, Index{512}});
  const Blocks blocks{.total = table.rows, .size = round_up(size, pull_run)};
  std::vector<Pull> parts(blocks.count());
  parallel_for(blocks.count(), static_cast<double>(table.rows * row_cycles), [&](Index block, int) {
    Pull part;
    part.force.resize(table.columns);
    const Index first = blocks.first(block);
    Index rest = first;
    if (!table.sparse() && table.row_stride == 1 && table.selection == nullptr) {
      rest += blocks.length(block) / pull_run * pull_run;
      (table.single_precision ? pull_by_column<float> : pull_by_column<double>)(table, weights,
                                                                                position, first,
                                                                                rest, part);
    }
    if (table.sparse()) {
      pull_sparse(table, weights, point, rest, blocks.end(block), part);
    } else if (rest < blocks.end(block)) {
      pull_by_row(table, weights, position, rest, blocks.end(block), part);
    }
    if (!std::isfinite(part.distance)) {
      require_finite(table, blocks.first(block), blocks.end(block));
      reject_overflow();
    }
    parts[block] = std::move(part);
  });
  Pull total = std::move(parts[0]);
  for (Index block = 1; block < blocks.count(); ++block) merge(total, parts[block]);
  if (total.distance < 1e-140 * total.weight) Frame(table, table);  // Refuses underflow.
  if (table.sparse()) {  // Sparse rows were summed from the origin.
    for (Index column = 0; column < table.columns; ++column)
      total.force[column] -= total.stiffness * position[column];
  }
  return total;
}

MLOPT_KERNELS_END
