// Labels rows once, keeping nothing for each row.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cluster/kernels/tile_search.hpp"

MLOPT_KERNELS_BEGIN

/// Preparing the filter reads the centres about this many times.
constexpr Index most_rows_without_filter = 4;

/// Measures every centre in float64. Returns false if a distance is out of the range in which that
/// can be trusted, for the full search to name the cause.
inline bool label_directly(const Table& table, const ExactCentres& exact, Index count,
                           std::int32_t* labels) {
  AnyReader reader(table);
  for (Index row = 0; row < table.rows; ++row) {
    const AnyRow values = reader[row];
    double shortest = HUGE_VAL;
    double total = 0;
    for (std::int32_t centre = 0; centre < count; ++centre) {
      const double distance = values.squared_distance(exact[centre]);
      if (distance < shortest) labels[row] = centre;
      shortest = std::min(shortest, distance);
      total += distance;
    }
    if (!std::isfinite(total) || total < 1e-200) return false;
  }
  return true;
}

inline void label_nearest(const Table& table, const Matrix& centres, bool strict,
                          std::int32_t* labels) {
  struct Scratch {
    SearchScratch search;
    Buffer<float> bounds;
  };

  const ExactCentres exact(centres, table);
  if (table.rows <= most_rows_without_filter &&
      label_directly(table, exact, centres.rows(), labels))
    return;
  const Frame frame(centres.table(), table);
  PackedRows rows(table, frame, filter_for(table), false);
  const Blocks tiles = rows.tiles();
  Targets targets;
  // With no pruning to gain, groups are as large as leaves the keys precise.
  targets.reset(Grouping::in_order(centres.rows(), centres.rows() > 16 ? 7 : 4), centres, rows);

  const Index stride = round_up(tiles.length(0), lanes);
  const std::vector<std::int32_t> no_labels(stride);
  PerWorker<Scratch> scratches;
  parallel_for(tiles.count(), rows.cycles(centres.rows()), [&](Index tile, int worker) {
    Scratch& scratch = scratches[worker];
    scratch.bounds.reserve(stride * (targets.grouping.groups() + 1));
    const TileBounds bounds{.labels = no_labels.data(),
                            .upper = scratch.bounds.data(),
                            .lower = scratch.bounds.data() + stride,
                            .stride = stride};
    TileSearch search(rows, targets, exact, tile, bounds, scratch.search);
    search.run(true, worker);
    if (strict && search.overflowed()) reject_overflow();
    std::copy_n(scratch.search.winning_slots.data(), tiles.length(tile),
                labels + tiles.first(tile));
  });
}

MLOPT_KERNELS_END
