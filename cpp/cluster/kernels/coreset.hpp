// A weighted sample whose inertia estimates that of all the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/exact_centres.hpp"
#include "core/random.hpp"

MLOPT_KERNELS_BEGIN

/// Half of the draws go by a row's share of the inertia, and half are spread equally over the
/// clusters. Each drawn row is weighted by one over its chance.
inline Sample coreset(const Table& table, Weights weights, const Matrix& centres,
                      const Summary& clusters, const std::int32_t* labels, Index size,
                      std::uint64_t seed) {
  const double half = static_cast<double>(size) / 2;
  const auto occupied = static_cast<double>(clusters.occupied());
  double inertia = clusters.inertia();
  std::vector<double> per_weight(centres.rows());
  for (Index cluster = 0; cluster < centres.rows(); ++cluster) {
    const double weight = clusters.weights[cluster];
    inertia += weight * squared_distance(centres[cluster], clusters.means[cluster], table.columns);
    per_weight[cluster] = weight > 0 ? half / (occupied * weight) : 0;
  }
  const double per_inertia = inertia > 0 ? half / inertia : 0;

  const ExactCentres exact(centres, table);
  constexpr Index block_size = 2048;
  const Blocks blocks{.total = table.rows, .size = block_size};
  std::vector<std::vector<std::pair<Index, double>>> drawn(blocks.count());
  const auto cycles = static_cast<double>(table.rows * (8 + table.values_per_row()));
  parallel_for(blocks.count(), cycles, [&](Index block, int) {
    Random random(Random(seed + block).next());
    const Index first = blocks.first(block);
    double distances[block_size];
    measure_labelled(table, exact, labels, first, blocks.length(block), distances);
    for (Index row = first, end = blocks.end(block); row < end; ++row) {
      const double chance =
          weights[row] * ((distances[row - first] * per_inertia) + per_weight[labels[row]]);
      if (random.uniform() < chance)
        drawn[block].emplace_back(row, weights[row] / std::min(chance, 1.0));
    }
  });
  Sample sample;
  for (const auto& part : drawn) {
    for (const auto& [row, weight] : part) {
      sample.stored_rows.push_back(table.stored_row(row));
      sample.weights.push_back(weight);
    }
  }
  return sample;
}

MLOPT_KERNELS_END
