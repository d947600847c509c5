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

/// What Hartigan's rule multiplies a batch's estimates by: the targets' `leave` and `join` factors.
class SizeFactors {
 public:
  /// Without the rule they are all 1, and the labels need not name any of today's centres.
  template <class Rows>
  MLOPT_INLINE SizeFactors(const Targets& targets, const std::int32_t* labels, Rows rows)
      : join_(targets.join.data()) {
    if (!targets.hartigan) return;
    std::int32_t own[lanes];
    store(own, rows.read(labels));
    own_slots_ = gather(targets.grouping.slot_of.data(), own);
    leave_ = gather(targets.leave.data(), own);
  }

  MLOPT_INLINE Floats operator[](Index slot) const {
    return own_slots_ == static_cast<std::int32_t>(slot) ? leave_ : broadcast(join_[slot]);
  }

 private:
  Ints own_slots_ = broadcast(-1);
  Floats leave_{};
  const float* join_;
};

/// Repeats the last row of a list up to a whole vector. Filters need not compute the repeats.
MLOPT_INLINE void pad_list(Offset* list, Index length) {
  store(list + length, Vector<Offset, lanes>{} + list[length - 1]);
}

template <class Filter>
class TileScanner {
 public:
  using Batch = typename Filter::Batch;

  TileScanner(const typename Filter::Tile& tile, const Targets& targets, const std::int32_t* labels)
      : tile_(tile),
        centres_(targets.packed.as<Filter>()),
        targets_(targets),
        labels_(labels),
        bits_(targets.grouping.bits),
        slot_mask_((1 << bits_) - 1),
        caution_(targets.hartigan ? 2 : 1) {}

  template <class Rows>
  [[nodiscard]] MLOPT_INLINE Batch batch(Rows rows) const {
    return Batch(tile_, centres_, rows, caution_);
  }

  /// Calls `visit(slot, estimates)` for each centre of a group. `Scaled` applies the size factors,
  /// and is needed under Hartigan's rule.
  template <bool Scaled, class Rows, class Visit>
  MLOPT_INLINE void scan(const Batch& batch, Rows rows, Index group, const Visit& visit) const {
    const Grouping& grouping = targets_.grouping;
    if constexpr (Scaled) {
      const SizeFactors factors(targets_, labels_, rows);
      batch.scan(grouping.first(group), grouping.size(group),
                 [&](Index slot, Floats estimate)
                     MLOPT_INLINE_LAMBDA { visit(slot, estimate * factors[slot]); });
    } else {
      batch.scan(grouping.first(group), grouping.size(group), visit);
    }
  }

  template <bool Scaled, class Rows>
  [[nodiscard]] MLOPT_INLINE TwoNearest two_nearest(const Batch& batch, Rows rows,
                                                    Index group) const {
    Ints first = broadcast(no_key);
    Ints second = first;
    const Ints keep = broadcast(~slot_mask_);
    const std::int32_t* const places = targets_.places.data();
    scan<Scaled>(batch, rows, group, [&](Index slot, Floats estimate) MLOPT_INLINE_LAMBDA {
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
    pad_list(list, length);
    std::int32_t* const firsts = scratch.first_keys.data();
    std::int32_t* const seconds = scratch.second_keys.data();
    (targets_.hartigan ? scan_list<true> : scan_list<false>)(*this, list, length, group, firsts,
                                                             seconds);
    for (Index i = 0; i < length; i += lanes) {
      const Listed rows{.offsets = list + i, .count = length - i};
      action(batch(rows), rows, TwoNearest{.first = load(firsts + i), .second = load(seconds + i)});
    }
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
  /// Writes the keys of each listed row's two nearest centres. The scanner is a local copy, which
  /// the stores cannot alias.
  template <bool Scaled>
  [[gnu::noinline]] static void scan_list(const TileScanner scanner, const Offset* list,
                                          Index length, Index group, std::int32_t* firsts,
                                          std::int32_t* seconds) {
    for (Index i = 0; i < length; i += lanes) {
      if (i + lanes < length) scanner.tile_.prefetch(list + i + lanes);
      const Listed rows{.offsets = list + i, .count = length - i};
      const TwoNearest found = scanner.two_nearest<Scaled>(scanner.batch(rows), rows, group);
      store(firsts + i, found.first);
      store(seconds + i, found.second);
    }
  }

  typename Filter::Tile tile_;
  const typename Filter::Centres& centres_;
  const Targets& targets_;
  const std::int32_t* labels_;
  int bits_;
  std::int32_t slot_mask_;
  float caution_;
};

MLOPT_KERNELS_END
