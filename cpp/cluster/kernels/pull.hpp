// The pass of the geometric median: distances and directions from one point to all rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/frame.hpp"
#include "core/interrupt.hpp"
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

/// Adds all of a row but its force, and returns what its difference is multiplied by for that.
MLOPT_INLINE double count_row(Pull& part, Index row, double weight, double squared_distance) {
  const double distance = std::sqrt(squared_distance);
  part.distance += weight * distance;
  part.weight += weight;
  if (distance < part.nearest_distance) {
    part.nearest_distance = distance;
    part.nearest_row = row;
  }
  if (distance == 0) {
    part.weight_at_point += weight;
    return 0;
  }
  part.stiffness += weight / distance;
  return weight / distance;
}

inline void pull_by_row(const Table& table, Weights weights, Point point, Index first, Index end,
                        Pull& part) {
  with_unrolled_reader(table, [&](auto& reader) {
    for (Index row = first; row < end; ++row) {
      const auto values = reader[row];
      const double factor = count_row(part, row, weights[row], values.squared_distance(point));
      values.add_to(part.force.data(), factor, point.values);
      if (row % 4096 == 0) check_interrupt();
    }
  });
}

/// For a column-major table, in runs that stay in cache between their two readings.
template <class Value>
void pull_by_column(const Table& table, Weights weights, const double* position, Index first,
                    Index end, Pull& part) {
  constexpr Index run = 512;
  for (; first < end; first += run) {
    const Index count = std::min(run, end - first);
    const Value* const start = static_cast<const Value*>(table.values) + first;
    double factors[run] = {};
    for (Index column = 0; column < table.columns; ++column) {
      const Value* values = start + (column * table.column_stride);
      const double from = position[column];
      for (Index i = 0; i < count; ++i) factors[i] += (values[i] - from) * (values[i] - from);
    }
    for (Index i = 0; i < count; ++i)
      factors[i] = count_row(part, first + i, weights[first + i], factors[i]);
    for (Index column = 0; column < table.columns; ++column) {
      const Value* values = start + (column * table.column_stride);
      part.force[column] +=
          sum_columns(count, [&, from = position[column]](Index i, const auto& read) {
            return (read(values + i) - from) * read(factors + i);
          });
    }
    check_interrupt();
  }
}

inline Pull measure_pull(const Table& table, Weights weights, const double* position) {
  const Point point{.values = position, .squared_norm = squared_norm(position, table.columns)};
  const Index row_cycles = 24 + table.values_per_row();
  // Few enough blocks that their sums stay small beside the data.
  const Index size =
      std::max({divide_up(table.rows, 64), 32 * table.columns / row_cycles, Index{512}});
  const Blocks blocks{.total = table.rows, .size = size};
  std::vector<Pull> parts(blocks.count());
  parallel_for(blocks.count(), static_cast<double>(table.rows * row_cycles), [&](Index block, int) {
    Pull part;
    part.force.resize(table.columns);
    const Index first = blocks.first(block);
    if (table.sparse() || table.row_stride != 1 || table.selection != nullptr) {
      pull_by_row(table, weights, point, first, blocks.end(block), part);
    } else {
      (table.single_precision
           ? pull_by_column<float>
           : pull_by_column<double>)(table, weights, position, first, blocks.end(block), part);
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
