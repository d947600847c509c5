// Labels rows once, keeping nothing for each row.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "cluster/kernels/tile_search.hpp"

MLOPT_KERNELS_BEGIN

inline void label_nearest(const Table& table, const Matrix& centres, bool strict,
                          std::int32_t* labels) {
  struct Scratch {
    SearchScratch search;
    Buffer<float> bounds;
  };

  const Frame frame(centres.table(), table);
  PackedRows rows(table, frame, filter_for(table), false);
  const Blocks tiles = rows.tiles();
  const ExactCentres exact(centres, table);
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
