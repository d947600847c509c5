// The mini-batch step: each centre moves to the mean of what it stood for and its new rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/exact_centres.hpp"

MLOPT_KERNELS_BEGIN

/// Row numbers in order of label. Those of cluster c are from `starts[c]` to `starts[c + 1]`.
struct RowsByLabel {
  std::vector<Index> starts;
  std::vector<Index> rows;

  RowsByLabel(const std::int32_t* labels, Index count, Index clusters)
      : starts(clusters + 1), rows(count) {
    for (Index row = 0; row < count; ++row) ++starts[labels[row]];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Index row = count - 1; row >= 0; --row) rows[--starts[labels[row]]] = row;
  }
};

inline Absorbed absorb(const Table& table, Weights weights, const std::int32_t* labels,
                       Summary& clusters) {
  const Index count = clusters.means.rows();
  const Index columns = table.columns;
  const RowsByLabel sorted(labels, table.rows, count);
  std::vector<Absorbed> parts(count);
  const auto take_rows = [&](auto& reader, Index cluster, double* offsets) {
    double* const mean = clusters.means[cluster];
    const Point centre{.values = mean,
                       .squared_norm = table.sparse() ? squared_norm(mean, columns) : 0};
    Absorbed& part = parts[cluster];
    for (Index i = sorted.starts[cluster]; i < sorted.starts[cluster + 1]; ++i) {
      const auto row = reader[sorted.rows[i]];
      const double weight = weights[sorted.rows[i]];
      const double square = row.add_to(offsets, weight, mean);
      part.inertia += weight * (table.sparse() ? row.squared_distance(centre) : square);
      part.weight += weight;
    }
    const double total = clusters.weights[cluster] += part.weight;
    // Sparse rows are summed from the origin, and dense ones from the centre.
    const double counted = table.sparse() ? part.weight : 0;
    part.squared_step =
        sum_columns(columns, [&, share = 1 / total](Index column, const auto& read) {
          const auto step = (read(offsets + column) - (counted * read(mean + column))) * share;
          store(mean + column, read(mean + column) + step);
          store(offsets + column, decltype(step){});
          return step * step;
        });
    clusters.scatters[cluster] += std::max(part.inertia - (total * part.squared_step), 0.0);
  };
  const Index cycles = (2 * columns) + (table.rows * (10 + table.values_per_row()) / count);
  PerWorker<std::vector<double>> scratch;
  const Blocks blocks{.total = count, .size = divide_up(20'000, cycles)};
  parallel_for(blocks.count(), static_cast<double>(count * cycles), [&](Index block, int worker) {
    scratch[worker].resize(columns);
    with_unrolled_reader(table, [&](auto& reader) {
      for (Index cluster = blocks.first(block); cluster < blocks.end(block); ++cluster) {
        if (sorted.starts[cluster] < sorted.starts[cluster + 1])
          take_rows(reader, cluster, scratch[worker].data());
      }
    });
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
