// Runs a filter on the rows of one tile, a group of centres at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cluster/kernels/targets.hpp"
#include "cluster/kernels/tile_state.hpp"

MLOPT_KERNELS_BEGIN

/// A key is an estimate with its lowest bits replaced by the slot within the group. Keys order as
/// integers, so one minimum finds both. This one stands for "no centre".
constexpr std::int32_t no_key = std::bit_cast<std::int32_t>(1e37F);

struct TwoNearest {
  Ints first;
  Ints second;
};

/// With `Hartigan`, estimates are scaled by the targets' `leave` and `join` factors.
template <class Filter, bool Hartigan>
class TileScanner {
 public:
  using Batch = typename Filter::Batch;

  TileScanner(const typename Filter::Tile& tile, const Targets<Filter>& targets,
              const std::int32_t* labels)
      : tile_(tile),
        targets_(targets),
        labels_(labels),
        bits_(targets.grouping.bits),
        slot_mask_((1 << bits_) - 1) {}

  template <class Rows>
  [[nodiscard]] MLOPT_INLINE Batch batch(Rows rows) const {
    return Batch(tile_, targets_.packed, rows, Hartigan ? 2 : 1);
  }

  /// Calls `visit(slot, estimates)` for each centre of a group.
  template <class Rows, class Visit>
  MLOPT_INLINE void scan(const Batch& batch, Rows rows, Index group, const Visit& visit) const {
    const Grouping& grouping = targets_.grouping;
    if constexpr (Hartigan) {
      std::int32_t labels[lanes];
      store(labels, rows.read(labels_));
      const Ints own = gather(grouping.slot_of.data(), labels);
      const Floats leave = gather(targets_.leave.data(), labels);
      const float* join = targets_.join.data();
      batch.scan(grouping.first(group), grouping.size(group), [&](Index slot, Floats estimate) {
        visit(slot,
              estimate * (own == static_cast<std::int32_t>(slot) ? leave : broadcast(join[slot])));
      });
    } else {
      batch.scan(grouping.first(group), grouping.size(group), visit);
    }
  }

  template <class Rows>
  [[nodiscard]] MLOPT_INLINE TwoNearest two_nearest(const Batch& batch, Rows rows,
                                                    Index group) const {
    Ints first = broadcast(no_key);
    Ints second = first;
    const Ints keep = broadcast(~slot_mask_);
    const std::int32_t* const places = targets_.places.data();
    scan(batch, rows, group, [&](Index slot, Floats estimate) {
      const Ints key = (same_bits<Ints>(estimate) & keep) | places[slot];
      second = min(second, max(first, key));
      first = min(first, key);
    });
    return {.first = first, .second = second};
  }

  /// Calls `action(batch, rows, two nearest)` on a list of rows, which it pads to whole vectors.
  /// All scans come first: the actions' long chains of roots would otherwise stall them.
  template <class Action>
  MLOPT_INLINE void search(Offset* list, Index length, Index group, SearchScratch& scratch,
                           const Action& action) const {
    if (length == 0) return;
    pad(list, length);
    std::int32_t* const firsts = scratch.first_keys.data();
    std::int32_t* const seconds = scratch.second_keys.data();
    for (Index i = 0; i < length; i += lanes) {
      if (i + lanes < length) tile_.prefetch(list + i + lanes);
      const Listed rows{.offsets = list + i, .count = length - i};
      const TwoNearest found = two_nearest(batch(rows), rows, group);
      store(firsts + i, found.first);
      store(seconds + i, found.second);
    }
    for (Index i = 0; i < length; i += lanes) {
      const Listed rows{.offsets = list + i, .count = length - i};
      action(batch(rows), rows, TwoNearest{.first = load(firsts + i), .second = load(seconds + i)});
    }
  }

  /// Repeats the last row. Filters need not compute the repeats.
  MLOPT_INLINE static void pad(Offset* list, Index length) {
    store(list + length, Vector<Offset, lanes>{} + list[length - 1]);
  }

  [[nodiscard]] MLOPT_INLINE Floats lower(const Batch& batch, Ints key) const {
    return batch.lower(same_bits<Floats>(max(key, Ints{}) & ~slot_mask_));
  }

  /// The floor is the least normal float: smaller ones are slow.
  [[nodiscard]] MLOPT_INLINE Floats upper(const Batch& batch, Ints key) const {
    return batch.upper(same_bits<Floats>(max(key, broadcast(1 << 23)) | slot_mask_));
  }

  [[nodiscard]] MLOPT_INLINE Ints slot(Index group, Ints key) const {
    return (key & slot_mask_) | static_cast<std::int32_t>(group << bits_);
  }

 private:
  typename Filter::Tile tile_;
  const Targets<Filter>& targets_;
  const std::int32_t* labels_;
  int bits_;
  std::int32_t slot_mask_;
};

MLOPT_KERNELS_END
