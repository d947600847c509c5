// A weighted sample whose inertia estimates that of all the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "cluster/kernels/exact_centres.hpp"
#include "cluster/passes.hpp"
#include "core/random.hpp"

MLOPT_KERNELS_BEGIN

/// Half of the draws go by a row's share of the inertia, and half are spread equally over the
/// clusters. Each drawn row is weighted by one over its chance.
class Coreset {
 public:
  Coreset(const Table& table, Weights weights, const Matrix& centres, const Summary& clusters,
          const std::int32_t* labels, Index size, std::uint64_t seed)
      : source_(table) {
    const double half = static_cast<double>(size) / 2;
    const double per_inertia = clusters.inertia() > 0 ? half / clusters.inertia() : 0;
    std::vector<double> per_weight = clusters.weights;
    for (double& weight : per_weight)
      weight = half / (static_cast<double>(centres.rows()) * weight);

    const ExactCentres exact(centres, table);
    const Blocks blocks{.total = table.rows, .size = 2048};
    std::vector<std::vector<std::pair<Index, double>>> drawn(blocks.count());
    const auto cycles = static_cast<double>(table.rows * (8 + table.values_per_row()));
    parallel_for(blocks.count(), cycles, [&](Index block, int) {
      Random random(Random(seed + block).next());
      with_unrolled_reader(table, [&](auto& reader) {
        for (Index row = blocks.first(block), end = blocks.end(block); row < end; ++row) {
          const double distance = reader[row].squared_distance(exact[labels[row]]);
          const double chance = weights[row] * ((distance * per_inertia) + per_weight[labels[row]]);
          if (random.uniform() < chance)
            drawn[block].emplace_back(row, weights[row] / std::min(chance, 1.0));
        }
      });
    });
    for (const auto& part : drawn) {
      for (const auto& [row, weight] : part) {
        stored_rows_.push_back(table.stored_row(row));
        weights_.push_back(weight);
      }
    }
  }

  [[nodiscard]] Table table() const {
    return source_.select(stored_rows_.data(), std::ssize(stored_rows_));
  }
  [[nodiscard]] Weights weights() const { return {weights_.data()}; }

 private:
  Table source_;
  std::vector<Index> stored_rows_;
  std::vector<double> weights_;
};

MLOPT_KERNELS_END
