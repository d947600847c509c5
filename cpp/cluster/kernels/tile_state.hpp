// What a search knows about the rows of one tile.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "cluster/kernels/filter.hpp"

MLOPT_KERNELS_BEGIN

constexpr float infinity = std::numeric_limits<float>::infinity();

/// One tile's part of the lasting per-row state, padded to whole vectors.
struct TileBounds {
  const std::int32_t* labels;
  /// On the distance to the row's own centre.
  float* upper;
  /// For each group of centres, on the distance to any of them but the row's own.
  float* lower;
  Index stride;

  [[nodiscard]] float* lower_of(Index group) const { return lower + (group * stride); }
};

/// A worker's scratch space. Per-row entries are valid for the rows that were searched.
struct SearchScratch {
  /// The rows whose winner may differ from their label, in order.
  std::vector<Offset> searched;
  std::vector<std::int32_t> winning_slots;

  // By row.
  std::vector<std::int32_t> winning_keys, rival_keys;
  /// Minus the number of groups that the bounds leave open.
  std::vector<std::int32_t> open_so_far;
  std::vector<float> own_groups;
  std::vector<double> exact_distances;
  std::vector<std::uint8_t> in_doubt;
  // By position in the list being searched.
  std::vector<std::int32_t> first_keys, second_keys;

  std::vector<Offset> doubtful, open_vectors, list, lists_by_group;
  std::vector<Index> list_lengths;
  /// The length of each array, with space for lists to overshoot.
  Index room = 0;

  void reserve(Index rows, Index groups) {
    if (room < rows + 32) {
      room = rows + 32;
      for (auto* offsets : {&searched, &doubtful, &open_vectors, &list}) offsets->resize(room);
      for (auto* keys : {&winning_slots, &winning_keys, &rival_keys, &first_keys, &second_keys}) {
        keys->resize(room);
      }
      open_so_far.resize(room);
      own_groups.resize(room);
      exact_distances.resize(room);
      in_doubt.resize(room);
    }
    if (std::ssize(lists_by_group) < room * groups) lists_by_group.resize(room * groups);
    list_lengths.assign(groups, 0);
  }
};

MLOPT_KERNELS_END
