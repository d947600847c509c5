// Settles in float64 the rows of a tile that the filter leaves in doubt, and tightens their bounds.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "cluster/kernels/exact_centres.hpp"
#include "cluster/kernels/packed_rows.hpp"
#include "cluster/kernels/tile_scanner.hpp"
#include "core/interrupt.hpp"

MLOPT_KERNELS_BEGIN

class Referee {
 public:
  Referee(const PackedRows& rows, const Targets& targets, const ExactCentres& exact, Index tile,
          TileBounds bounds, SearchScratch& scratch)
      : reader_(rows.table()),
        scale_(rows.frame().scale),
        targets_(targets),
        grouping_(targets.grouping),
        exact_(exact),
        bounds_(bounds),
        scratch_(scratch),
        first_row_(rows.tiles().first(tile)) {}

  /// Whether some row was infinitely far from every centre.
  [[nodiscard]] bool overflowed() const { return overflowed_; }

  /// Notes rows for `settle_doubts`.
  template <class Rows>
  MLOPT_INLINE void doubt(Rows rows, LaneBits doubtful) {
    while (doubtful != 0) {
      const Index row = rows[pop_lane(doubtful)];
      if (std::exchange(scratch_.in_doubt[row], 1) == 0)
        scratch_.doubtful[doubts_++] = static_cast<Offset>(row);
    }
  }

  /// Scans the doubtful rows' open groups again, and measures each centre within reach.
  template <class Filter>
  void settle_doubts(const TileScanner<Filter>& scanner) {
    if (doubts_ == 0) return;
    const std::span doubtful(scratch_.doubtful.data(), doubts_);
    for (const Index row : doubtful) {
      bounds_.lower_of(scratch_.winning_slots[row] >> grouping_.bits)[row] = -infinity;
      scratch_.winning_slots[row] = -1;
      scratch_.in_doubt[row] = 0;
    }
    Offset* const list = scratch_.list.data();
    for (Index group = 0; group < grouping_.groups(); ++group) {
      const float* const lower = bounds_.lower_of(group);
      Index length = 0;
      for (const Offset row : doubtful) {
        list[length] = row;
        length += lower[row] <= bounds_.upper[row] ? 1 : 0;
      }
      if (length > 0) pad_list(list, length);
      for (Index i = 0; i < length; i += lanes) {
        settle_group(scanner, {.offsets = list + i, .count = length - i}, group);
      }
      if (length > 64) check_interrupt();
    }
    for (const Index row : doubtful) conclude(row);
  }

  /// Measures every centre.
  void settle_without_filter(std::span<const Offset> rows) {
    for (const Index row : rows) {
      scratch_.winning_slots[row] = -1;
      for (Index group = 0; group < grouping_.groups(); ++group)
        bounds_.lower_of(group)[row] = beyond_reach;
      measure(row, 0, grouping_.slots());
      conclude(row);
      check_interrupt();
    }
  }

 private:
  template <class Filter>
  void settle_group(const TileScanner<Filter>& scanner, Listed rows, Index group) {
    float* const lower = bounds_.lower_of(group);
    const Floats reach = rows.read(bounds_.upper);
    const LaneBits real = first_lanes(rows.count);
    Floats out_of_reach = broadcast(beyond_reach);
    rows.write(lower, out_of_reach);
    const auto batch = scanner.batch(rows);
    scanner.template scan<true>(batch, rows, group, [&](Index slot, Floats estimate) {
      const Floats bound = batch.lower(max(estimate, Floats{}));
      out_of_reach = bound <= reach ? out_of_reach : min(out_of_reach, bound);
      for (LaneBits left = lane_bits(bound <= reach) & real; left != 0;) {
        measure(rows[pop_lane(left)], slot, slot + 1);
      }
    });
    rows.write(lower, min(rows.read(lower), out_of_reach));
  }

  /// Measures a row against a range of slots. Keeps the winner, and bounds the losers' groups.
  [[gnu::noinline]] void measure(Index row, Index first, Index end) {
    const AnyRow values = reader_[first_row_ + row];
    std::int32_t& winner = scratch_.winning_slots[row];
    double& shortest = scratch_.exact_distances[row];
    for (Index next = first; next < end; ++next) {
      const Index centre = grouping_.centre_of[next];
      auto slot = static_cast<std::int32_t>(next);
      double distance = values.squared_distance(exact_[centre]);
      distance *= centre == bounds_.labels[row] ? targets_.leave[centre] : targets_.join[slot];
      if (winner < 0 || distance < shortest ||
          (distance == shortest && centre < grouping_.centre_of[winner])) {
        std::swap(winner, slot);
        std::swap(shortest, distance);
      }
      if (slot < 0) continue;
      float& bound = bounds_.lower_of(slot >> grouping_.bits)[row];
      bound = std::min(bound, (in_frame(distance) * (1 - bound_slack)) - 1e-30F);
    }
  }

  void conclude(Index row) {
    const double distance = scratch_.exact_distances[row];
    bounds_.upper[row] = (in_frame(distance) * (1 + bound_slack)) + 1e-30F;
    if (!std::isinf(distance)) return;
    bounds_.upper[row] = infinity;
    overflowed_ = true;
  }

  [[nodiscard]] float in_frame(double squared_distance) const {
    const double finite = std::min(squared_distance, std::numeric_limits<double>::max());
    return static_cast<float>(std::sqrt(finite) * scale_);
  }

  AnyReader reader_;
  double scale_;
  const Targets& targets_;
  const Grouping& grouping_;
  const ExactCentres& exact_;
  TileBounds bounds_;
  SearchScratch& scratch_;
  Index first_row_;
  Index doubts_ = 0;
  bool overflowed_ = false;
};

MLOPT_KERNELS_END
