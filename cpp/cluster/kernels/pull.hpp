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
    with_unrolled_reader(table, [&](auto& reader) {
      for (Index row = blocks.first(block), end = blocks.end(block); row < end; ++row) {
        const auto values = reader[row];
        const double distance = std::sqrt(values.squared_distance(point));
        const double weight = weights[row];
        part.distance += weight * distance;
        part.weight += weight;
        if (distance < part.nearest_distance) {
          part.nearest_distance = distance;
          part.nearest_row = row;
        }
        if (distance == 0) {
          part.weight_at_point += weight;
        } else {
          part.stiffness += weight / distance;
          values.add_to(part.force.data(), weight / distance, position);
        }
        if (row % 4096 == 0) check_interrupt();
      }
    });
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
