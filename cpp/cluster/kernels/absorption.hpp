// The mini-batch step: each centre moves to the mean of what it stood for and its new rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/exact_centres.hpp"

MLOPT_KERNELS_BEGIN

/// Moves a centre by the rows that `offsets` sums, and leaves that zero. Sparse rows are summed
/// from the origin, and dense ones from the centre.
inline void shift_centre(Summary& clusters, Index cluster, double* offsets, bool sparse,
                         Absorbed& part) {
  double* const mean = clusters.means[cluster];
  const double total = clusters.weights[cluster] += part.weight;
  const double counted = sparse ? part.weight : 0;
  part.squared_step =
      sum_columns(clusters.means.columns(), [&, share = 1 / total](Index column, const auto& read) {
        const auto step = (read(offsets + column) - (counted * read(mean + column))) * share;
        store(mean + column, read(mean + column) + step);
        store(offsets + column, decltype(step){});
        return step * step;
      });
  clusters.scatters[cluster] += std::max(part.inertia - (total * part.squared_step), 0.0);
}

/// Each task takes as many clusters as keep their sums in cache, and visits their rows in order.
inline Absorbed absorb(const Table& table, Weights weights, const std::int32_t* labels,
                       Summary& clusters) {
  const Index count = clusters.means.rows();
  const Index shares = table.sparse() || table.column_stride == 1 ? thread_count() : 1;
  const Blocks blocks{
      .total = count,
      .size = std::clamp<Index>(32768 / table.columns, 1, divide_up(count, shares))};
  std::vector<std::vector<Index>> rows(blocks.count());
  for (Index row = 0; row < table.rows; ++row)
    rows[labels[row] / static_cast<std::int32_t>(blocks.size)].push_back(row);

  std::vector<Absorbed> parts(count);
  PerWorker<Matrix> scratch;
  const Index cycles = (2 * count * table.columns) + (table.rows * (10 + table.values_per_row()));
  parallel_for(blocks.count(), static_cast<double>(cycles) / 4, [&](Index block, int worker) {
    Matrix& offsets = scratch[worker];
    if (offsets.rows() == 0) offsets = Matrix(blocks.size, table.columns);
    const Index first = blocks.first(block);
    std::vector<Absorbed> own(blocks.length(block));
    std::vector<double> norms(own.size());
    for (Index i = 0; table.sparse() && i < std::ssize(own); ++i)
      norms[i] = squared_norm(clusters.means[first + i], table.columns);
    with_unrolled_reader(table, [&](auto& reader) {
      for (const Index number : rows[block]) {
        const auto row = reader[number];
        const Index i = labels[number] - first;
        const Point centre{.values = clusters.means[first + i], .squared_norm = norms[i]};
        const double square = row.add_to(offsets[i], weights[number], centre.values);
        own[i].inertia += weights[number] * (row.sparse ? row.squared_distance(centre) : square);
        own[i].weight += weights[number];
      }
    });
    for (Index i = 0; i < std::ssize(own); ++i) {
      if (own[i].weight > 0) shift_centre(clusters, first + i, offsets[i], table.sparse(), own[i]);
      parts[first + i] = own[i];
    }
  });
  Absorbed whole;
  for (const Absorbed& part : parts) {
    whole.weight += part.weight;
    whole.inertia += part.inertia;
    whole.squared_step += part.squared_step;
  }
  if (!std::isfinite(whole.inertia)) reject_overflow();
  return whole;
}

MLOPT_KERNELS_END
