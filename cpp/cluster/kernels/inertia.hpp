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
        return with_unrolled_reader(table, [&](auto& reader) {
          double total = 0;
          for (Index row = first; row < end; ++row) {
            total += weights[row] * reader[row].squared_distance(exact[labels[row]]);
          }
          return total;
        });
      });
  const double inertia = std::accumulate(totals.begin(), totals.end(), 0.0);
  if (!std::isfinite(inertia)) reject_overflow();
  return inertia;
}

MLOPT_KERNELS_END
