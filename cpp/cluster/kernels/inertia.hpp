// The inertia of a labelling, from direct differences.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cluster/kernels/exact_centres.hpp"

MLOPT_KERNELS_BEGIN

inline double direct_inertia(const Table& table, Weights weights, const Matrix& centres,
                             const std::int32_t* labels) {
  const ExactCentres exact(centres, table);
  const auto totals =
      map_ranges(table.rows, 4 + table.values_per_row(), [&](Index first, Index end) {
        std::vector<double> distances(end - first);
        measure_labelled(table, exact, labels, first, end - first, distances.data());
        return sum_columns(end - first, [&](Index i, const auto& read) MLOPT_INLINE_LAMBDA {
          const auto distance = read(distances.data() + i);
          return weights.values != nullptr ? read(weights.values + first + i) * distance : distance;
        });
      });
  const double inertia = std::accumulate(totals.begin(), totals.end(), 0.0);
  if (!std::isfinite(inertia)) reject_overflow();
  return inertia;
}

MLOPT_KERNELS_END
