// The centres as a search sees them: grouped, packed, and with how far each has come since the
// last search, which is how much the rows' bounds must loosen.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "cluster/grouping.hpp"
#include "cluster/kernels/packed_rows.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

/// Larger than any distance that a filter trusts, and small enough to add to itself for ever.
constexpr float beyond_reach = 1e19F;

/// A bound that is multiplied by 1 plus or minus this survives a few float32 operations.
constexpr float bound_slack = 16 * rounding;

struct Targets {
  Grouping grouping;
  PackedCentres packed;
  /// By centre. Floats, for `Lookup`.
  std::vector<float> group_of;
  /// Each slot's place in its group. Loading it spares the search's busiest unit an addition.
  std::vector<std::int32_t> places;

  // Hartigan's rule multiplies the squared distance to a row's own cluster by n / (n - 1), and
  // to another by n / (n + 1). Bounds are then on the distances so scaled. Both are 1 otherwise.
  std::vector<float> leave;  // By centre.
  std::vector<float> join;   // By slot.
  bool hartigan = false;

  // An upper bound becomes `upper * stretch + travel`, by centre.
  std::vector<float> stretch;
  std::vector<float> travel;
  // A lower bound becomes `lower * shrink - drift`, by group.
  std::vector<float> shrink;
  std::vector<float> drift;
  /// Whether the stretches differ.
  bool rescaled = false;

  /// Starts afresh: no earlier bound holds.
  void reset(Grouping new_grouping, const Matrix& centres, const PackedRows& rows) {
    grouping = std::move(new_grouping);
    places.resize(centres.rows());
    for (std::int32_t slot = 0; slot < centres.rows(); ++slot)
      places[slot] = slot & ((1 << grouping.bits) - 1);
    group_of.clear();
    for (const std::int32_t slot : grouping.slot_of)
      group_of.push_back(static_cast<float>(slot >> grouping.bits));
    leave.assign(centres.rows(), 1);
    join.assign(centres.rows(), 1);
    hartigan = false;
    changed_.assign(centres.rows(), 1);
    pack(centres, rows);
  }

  /// Steps on from the `previous` centres, and brings them up to date. `counts` are the cluster
  /// sizes for Hartigan's rule, or null for plain distances.
  void advance(Matrix& previous, const Matrix& centres, const PackedRows& rows,
               const Index* counts) {
    const Index columns = centres.columns();
    travel.resize(centres.rows());
    parallel_ranges(centres.rows(), columns, [&](Index first, Index end) {
      for (Index centre = first; centre < end; ++centre) {
        const double step = std::sqrt(squared_distance(previous[centre], centres[centre], columns));
        travel[centre] =
            static_cast<float>(std::min<double>(step * rows.frame().scale, beyond_reach));
        changed_[grouping.slot_of[centre]] = step > 0 ? 1 : 0;
        if (step > 0) previous.set_row(centre, centres[centre]);
      }
    });
    loosen(counts);
    pack(previous, rows);
  }

 private:
  void pack(const Matrix& centres, const PackedRows& rows) {
    packed.pack(rows.filter(), centres.table().select(grouping.centre_of.data(), centres.rows()),
                rows.frame(), changed_.data());
  }

  void loosen(const Index* counts) {
    stretch.assign(grouping.slots(), 1 + bound_slack);
    shrink.assign(grouping.groups(), 1 - bound_slack);
    drift.assign(grouping.groups(), 0);
    rescaled = false;
    hartigan = counts != nullptr;
    for (Index slot = 0; slot < grouping.slots(); ++slot) {
      const Index centre = grouping.centre_of[slot];
      const Index group = slot >> grouping.bits;
      const auto count = static_cast<float>(counts != nullptr ? counts[centre] : 0);
      const float new_leave = count > 1 ? count / (count - 1) : 1;
      const float new_join = count > 0 ? count / (count + 1) : 1;
      if (new_leave != leave[centre] || new_join != join[slot]) {
        rescaled = true;
        stretch[centre] *= std::sqrt(new_leave / leave[centre]);
        shrink[group] =
            std::min(shrink[group], (1 - bound_slack) * std::sqrt(new_join / join[slot]));
        leave[centre] = new_leave;
        join[slot] = new_join;
      }
      travel[centre] *= 1 + bound_slack;
      drift[group] = std::max(drift[group], travel[centre]);
      travel[centre] *= new_leave;  // At least its square root.
    }
  }

  std::vector<std::uint8_t> changed_;  // By slot.
};

MLOPT_KERNELS_END
