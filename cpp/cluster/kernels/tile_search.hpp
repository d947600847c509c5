// Finds the nearest centre of each row in one tile.
//
// Each row has an upper bound on the distance to its own centre and, for each group of centres, a
// lower bound on the distance to the others in that group. The filter runs only on the (row,
// group) pairs that the bounds leave open, and float64 settles what the filter leaves in doubt.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "cluster/kernels/exact_centres.hpp"
#include "cluster/kernels/packed_rows.hpp"
#include "cluster/kernels/targets.hpp"
#include "core/interrupt.hpp"

MLOPT_KERNELS_BEGIN

constexpr float infinity = std::numeric_limits<float>::infinity();

/// One tile's part of the per-row state, padded to whole vectors.
struct TileBounds {
  const std::int32_t* labels;
  float* upper;
  float* lower;
  Index stride;

  [[nodiscard]] float* lower_of(Index group) const { return lower + (group * stride); }
};

/// A worker's scratch space. Per-row entries are valid for the rows that were searched.
struct SearchScratch {
  /// The rows whose winner may differ from their label, in order.
  std::vector<Offset> searched;
  std::vector<std::int32_t> winning_slots;

  std::vector<std::int32_t> keys, second_keys, rival_keys;
  std::vector<float> least_lower;
  std::vector<double> exact_distances;
  std::vector<std::uint8_t> in_doubt;
  std::vector<Offset> doubtful, open_vectors, list, lists_by_group;
  std::vector<Index> list_lengths;

  void reserve(Index rows, Index groups) {
    const Index room = rows + (2 * lanes) + 8;
    if (std::ssize(searched) < room) {
      for (auto* offsets : {&searched, &doubtful, &open_vectors, &list}) offsets->resize(room);
      for (auto* values : {&winning_slots, &keys, &second_keys, &rival_keys}) values->resize(room);
      least_lower.resize(room);
      exact_distances.resize(room);
      in_doubt.resize(room);
    }
    if (std::ssize(lists_by_group) < room * groups) lists_by_group.resize(room * groups);
    list_lengths.assign(groups, 0);
  }
};

/// With `Hartigan`, distances are scaled by the targets' `leave` and `join` factors.
template <class Filter, bool Hartigan>
class TileSearch {
 public:
  TileSearch(PackedRows<Filter>& rows, const Targets<Filter>& targets, const ExactCentres& exact,
             Index tile, int worker, TileBounds bounds, SearchScratch& scratch)
      : rows_(rows),
        targets_(targets),
        grouping_(targets.grouping),
        exact_(exact),
        bounds_(bounds),
        scratch_(scratch),
        number_(tile),
        count_(rows.tiles().length(tile)),
        groups_(grouping_.groups()),
        bits_(grouping_.bits),
        slot_mask_((1 << bits_) - 1),
        worker_(worker) {
    scratch.reserve(bounds.stride, groups_);
  }

  /// Returns how many rows are in `scratch.searched`. With `fresh`, the bounds are not read.
  Index run(bool fresh) {
    const double open_share = fresh ? 1 : loosen_bounds();
    if (open_share == 0) return 0;
    tile_ = &rows_.tile(number_, worker_);
    const bool trusted = tile_->trusted && targets_.packed.trusted;
    if (!trusted) {
      if (fresh) list_all_rows();
      settle_without_filter();
    } else if (open_share > listing_limit()) {
      search_all();
    } else {
      search_own_groups();
      if (groups_ > 1) search_other_groups();
    }
    if (doubts_ > 0) settle_doubts();
    std::fill(bounds_.upper + count_, bounds_.upper + round_up(count_, lanes), -infinity);
    return searched_;
  }

  /// Whether some row was infinitely far from every centre.
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  using Batch = typename Filter::Batch;

  static constexpr float caution = Hartigan ? 2 : 1;

  /// A key is an estimate with its lowest bits replaced by the slot within the group. Keys order
  /// as integers, so one minimum finds both. This one stands for "no centre".
  static constexpr std::int32_t no_key = std::bit_cast<std::int32_t>(1e37F);

  struct TwoNearest {
    Ints first;
    Ints second;
  };

  [[nodiscard]] MLOPT_INLINE Floats lower(const Batch& batch, Ints key) const {
    return batch.lower(same_bits<Floats>(max(key, Ints{}) & ~slot_mask_));
  }

  [[nodiscard]] MLOPT_INLINE Floats upper(const Batch& batch, Ints key) const {
    return batch.upper(same_bits<Floats>(max(key, broadcast(1 << 23)) | slot_mask_));
  }

  /// Calls `visit(slot, estimates)` for a group, with Hartigan's factors applied.
  template <class Rows, class Visit>
  MLOPT_INLINE void scan(const Batch& batch, Rows rows, Index group, const Visit& visit) const {
    if constexpr (Hartigan) {
      std::int32_t labels[lanes];
      store(labels, rows.read(bounds_.labels));
      const Ints own = gather(grouping_.slot_of.data(), labels);
      const Floats leave = gather(targets_.leave.data(), labels);
      const float* join = targets_.join.data();
      batch.scan(grouping_.first(group), grouping_.size(group), [&](Index slot, Floats estimate) {
        visit(slot, estimate * (own == static_cast<std::int32_t>(slot) ? leave : broadcast(join[slot])));
      });
    } else {
      batch.scan(grouping_.first(group), grouping_.size(group), visit);
    }
  }

  template <class Rows>
  MLOPT_INLINE TwoNearest two_nearest(const Batch& batch, Rows rows, Index group) const {
    Ints first = broadcast(no_key);
    Ints second = first;
    Ints position{};
    const Ints keep = broadcast(~slot_mask_);
    scan(batch, rows, group, [&](Index, Floats estimate) {
      const Ints key = (same_bits<Ints>(estimate) & keep) | position;
      second = min(second, max(first, key));
      first = min(first, key);
      position += 1;
    });
    return {.first = first, .second = second};
  }

  /// Calls `action(batch, rows)` on a list, which is padded here to whole vectors.
  template <class Action>
  MLOPT_INLINE void for_each_batch(Offset* list, Index length, const Action& action) const {
    if (length == 0) return;
    store(list + length, Vector<Offset, lanes>{} + list[length - 1]);
    for (Index i = 0; i < length; i += lanes) {
      for (Index next = i + lanes; next < std::min(length, i + (2 * lanes)); ++next) {
        tile_->prefetch(list[next]);
      }
      const Listed rows{.offsets = list + i, .count = length - i};
      action(Batch(*tile_, targets_.packed, rows, caution), rows);
    }
  }

  /// Above this share of open pairs, listing them costs more than it saves.
  [[nodiscard]] double listing_limit() const {
    const double group_cycles = rows_.cycles_per_distance() * static_cast<double>(grouping_.size(0));
    return (group_cycles + 2) / ((1.1 * group_cycles) + 12);
  }

  /// Lists the rows that may have a new nearest centre, and returns the share of open pairs.
  double loosen_bounds() {
    float* const upper = bounds_.upper;
    float* const least = scratch_.least_lower.data();
    const std::int32_t* const labels = bounds_.labels;
    const float* const travel = targets_.travel.data();
    const float* const stretch = targets_.rescaled ? targets_.stretch.data() : nullptr;
    const Index count = count_;
    for (Index row = 0; row < count; row += lanes) {
      const Floats factor = stretch != nullptr ? gather(stretch, labels + row) : broadcast(1 + bound_slack);
      store(upper + row, (load(upper + row) * factor) + gather(travel, labels + row));
      store(least + row, broadcast(infinity));
    }
    Ints open{};
    for (Index group = 0; group < groups_; ++group) {
      float* const lower = bounds_.lower_of(group);
      const float shrink = targets_.shrink[group];
      const float drift = targets_.drift[group];
      for (Index row = 0; row < count; row += lanes) {
        const Floats loosened = (load(lower + row) * shrink) - drift;
        store(lower + row, loosened);
        store(least + row, min(load(least + row), loosened));
        open -= loosened <= load(upper + row);
      }
    }
    Offset* end = scratch_.searched.data();
    Offset* const vectors = scratch_.open_vectors.data();
    Index open_vectors = 0;
    for (Index row = 0; row < count; row += lanes) {
      const LaneBits bits = lane_bits(load(least + row) <= load(upper + row));
      end = append_lanes(end, row, bits);
      vectors[open_vectors] = static_cast<Offset>(row);
      open_vectors += bits != 0 ? 1 : 0;
    }
    open_vectors_ = open_vectors;
    searched_ = end - scratch_.searched.data();
    return sum(to_floats(open)) / static_cast<double>(count * groups_);
  }

  /// Every row against every group, taking as many groups at a time as stay in cache.
  void search_all() {
    const double group_cycles = rows_.cycles_per_distance() * static_cast<double>(grouping_.size(0));
    const Blocks chunks{.total = groups_, .size = 1 + static_cast<Index>(2048 / group_cycles)};
    Offset* end = scratch_.searched.data();
    for (Index chunk = 0; chunk < chunks.count(); ++chunk) {
      for (Index row = 0; row < count_; row += lanes) {
        const Run rows{row};
        const Batch batch(*tile_, targets_.packed, rows, caution);
        const auto resume = [&](const std::vector<std::int32_t>& values) {
          return chunk == 0 ? broadcast(no_key) : rows.read(values.data());
        };
        TwoNearest best{.first = resume(scratch_.keys), .second = resume(scratch_.second_keys)};
        Ints rival = resume(scratch_.rival_keys);
        Ints slot = resume(scratch_.winning_slots);
        for (Index group = chunks.first(chunk); group < chunks.end(chunk); ++group) {
          const TwoNearest found = two_nearest(batch, rows, group);
          if (groups_ > 1) store(bounds_.lower_of(group) + row, lower(batch, found.first));
          const Ints wins = found.first < best.first;
          rival = min(rival, max(found.first, best.first));
          best = {.first = min(found.first, best.first), .second = wins ? found.second : best.second};
          slot = wins ? slot_in(group, found.first) : slot;
        }
        store(scratch_.winning_slots.data() + row, slot);
        if (chunks.end(chunk) == groups_) {
          end = append_lanes(end, row, conclude_run(batch, row, best, rival));
        } else {
          store(scratch_.keys.data() + row, best.first);
          store(scratch_.second_keys.data() + row, best.second);
          store(scratch_.rival_keys.data() + row, rival);
        }
      }
      if (chunk % 16 == 15) check_interrupt();
    }
    searched_ = end - scratch_.searched.data();
  }

  [[nodiscard]] MLOPT_INLINE Ints slot_in(Index group, Ints key) const {
    return (key & slot_mask_) | static_cast<std::int32_t>(group << bits_);
  }

  /// Sets the winners' bounds, and returns the lanes whose label may change.
  MLOPT_INLINE LaneBits conclude_run(const Batch& batch, Index row, TwoNearest best, Ints rival) {
    const std::int32_t* slots = scratch_.winning_slots.data() + row;
    const Floats own = upper(batch, best.first);
    Floats others = lower(batch, best.second);
    store(bounds_.upper + row, own);
    Ints labelled = load(bounds_.labels + row);
    if (groups_ == 1) {
      store(bounds_.lower + row, others);
    } else {
      MLOPT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) bounds_.lower_of(slots[lane] >> bits_)[row + lane] = others[lane];
      others = min(others, lower(batch, rival));
      std::int32_t labels[lanes];
      store(labels, max(labelled, Ints{}));
      labelled = labelled < 0 ? labelled : gather(grouping_.slot_of.data(), labels);
    }
    const LaneBits real = first_lanes(count_ - row);
    const LaneBits doubts = lane_bits(others <= own) & real;
    for (LaneBits left = doubts; left != 0;) doubt(row + pop_lane(left));
    return doubts | (lane_bits(labelled != load(slots)) & real);
  }

  /// Tightens each open row's upper bound by searching the group that it is in.
  void search_own_groups() {
    const Index room = bounds_.stride + (2 * lanes);
    Offset* lists = scratch_.searched.data();
    Index* const lengths = scratch_.list_lengths.data();
    if (groups_ == 1) {
      lengths[0] = searched_;
    } else {
      lists = scratch_.lists_by_group.data();
      const std::int32_t* slot_of = grouping_.slot_of.data();
      for (const Offset row : std::span(scratch_.searched.data(), searched_)) {
        const Index group = slot_of[bounds_.labels[row]] >> bits_;
        lists[(group * room) + lengths[group]++] = row;
      }
    }
    for (Index group = 0; group < groups_; ++group) {
      for_each_batch(lists + (group * room), lengths[group], [&](const Batch& batch, Listed rows) {
        const TwoNearest found = two_nearest(batch, rows, group);
        const Floats own = upper(batch, found.first);
        const Floats others = lower(batch, found.second);
        // The padding repeats the last row, but a filter need not compute it.
        const Ints slot = slot_in(group, found.first);
        float* const lower = bounds_.lower_of(group);
        MLOPT_UNROLL
        for (int lane = lanes - 1; lane >= 0; --lane) {
          const Index row = rows[lane];
          bounds_.upper[row] = own[lane];
          lower[row] = others[lane];
          scratch_.winning_slots[row] = slot[lane];
          scratch_.keys[row] = found.first[lane];
        }
        LaneBits doubts = lane_bits(others <= own) & first_lanes(rows.count);
        while (doubts != 0) doubt(rows[pop_lane(doubts)]);
      });
    }
  }

  void search_other_groups() {
    Offset* const list = scratch_.list.data();
    const std::span vectors(scratch_.open_vectors.data(), open_vectors_);
    const float* const upper = bounds_.upper;
    const std::int32_t* const slots = scratch_.winning_slots.data();
    const int bits = bits_;
    for (Index group = 0; group < groups_; ++group) {
      const float* const lower = bounds_.lower_of(group);
      Offset* end = list;
      for (const Index row : vectors) {
        const Ints elsewhere = (load(slots + row) >> bits) != static_cast<std::int32_t>(group);
        end = append_lanes(end, row, lane_bits((load(lower + row) <= load(upper + row)) & elsewhere));
      }
      for_each_batch(list, end - list,
                     [&](const Batch& batch, Listed rows) { challenge(batch, rows, group); });
      if (group % 64 == 63) check_interrupt();
    }
  }

  /// Searches a group that does not hold the rows' winners so far.
  MLOPT_INLINE void challenge(const Batch& batch, Listed rows, Index group) {
    const TwoNearest found = two_nearest(batch, rows, group);
    const Floats nearest = lower(batch, found.first);
    float* const group_lower = bounds_.lower_of(group);
    MLOPT_UNROLL
    for (int lane = lanes - 1; lane >= 0; --lane) group_lower[rows[lane]] = nearest[lane];
    LaneBits contested = lane_bits(nearest <= rows.read(bounds_.upper)) & first_lanes(rows.count);
    if (contested == 0) return;

    const Floats own = upper(batch, found.first);
    const Floats others = lower(batch, found.second);
    const Floats beaten = lower(batch, rows.read(scratch_.keys.data()));
    const Ints slot = slot_in(group, found.first);
    while (contested != 0) {
      const int lane = pop_lane(contested);
      const Index row = rows[lane];
      const bool wins = own[lane] < bounds_.upper[row];
      if (wins) {
        bounds_.lower_of(scratch_.winning_slots[row] >> bits_)[row] = beaten[lane];
        bounds_.upper[row] = own[lane];
        group_lower[row] = others[lane];
        scratch_.winning_slots[row] = slot[lane];
        scratch_.keys[row] = found.first[lane];
      }
      if (!wins || std::min(beaten[lane], others[lane]) <= own[lane]) doubt(row);
    }
  }

  void doubt(Index row) {
    if (scratch_.in_doubt[row] != 0) return;
    scratch_.in_doubt[row] = 1;
    scratch_.doubtful[doubts_++] = static_cast<Offset>(row);
  }

  /// Scans the open groups of the doubtful rows again, and measures each centre within reach.
  void settle_doubts() {
    const std::span doubtful(scratch_.doubtful.data(), doubts_);
    for (const Index row : doubtful) {
      bounds_.lower_of(scratch_.winning_slots[row] >> bits_)[row] = -infinity;
      scratch_.winning_slots[row] = -1;
      scratch_.in_doubt[row] = 0;
    }
    for (Index group = 0; group < groups_; ++group) {
      float* const group_lower = bounds_.lower_of(group);
      Offset* end = scratch_.list.data();
      for (const Offset row : doubtful) {
        *end = row;
        end += group_lower[row] <= bounds_.upper[row] ? 1 : 0;
      }
      for_each_batch(scratch_.list.data(), end - scratch_.list.data(),
                     [&](const Batch& batch, Listed rows) { settle_group(batch, rows, group); });
    }
    for (const Index row : doubtful) conclude_exactly(row);
  }

  void settle_group(const Batch& batch, Listed rows, Index group) {
    float* const group_lower = bounds_.lower_of(group);
    const Floats reach = rows.read(bounds_.upper);
    const LaneBits real = first_lanes(rows.count);
    for (LaneBits left = real; left != 0;) group_lower[rows[pop_lane(left)]] = beyond_reach;
    Floats out_of_reach = broadcast(beyond_reach);
    scan(batch, rows, group, [&](Index slot, Floats estimate) {
      const Floats bound = batch.lower(max(estimate, Floats{}));
      out_of_reach = bound <= reach ? out_of_reach : min(out_of_reach, bound);
      for (LaneBits left = lane_bits(bound <= reach) & real; left != 0;) {
        measure(rows[pop_lane(left)], slot, slot + 1);
      }
    });
    for (LaneBits left = real; left != 0;) {
      const int lane = pop_lane(left);
      group_lower[rows[lane]] = std::min(group_lower[rows[lane]], out_of_reach[lane]);
    }
  }

  void list_all_rows() {
    std::iota(scratch_.searched.begin(), scratch_.searched.begin() + count_, 0);
    searched_ = count_;
    for (Index group = 0; group < groups_; ++group) {
      std::fill_n(bounds_.lower_of(group), round_up(count_, lanes), 0.0F);
    }
  }

  void settle_without_filter() {
    for (const Index row : std::span(scratch_.searched.data(), searched_)) {
      scratch_.winning_slots[row] = -1;
      for (Index group = 0; group < groups_; ++group) bounds_.lower_of(group)[row] = beyond_reach;
      measure(row, 0, grouping_.slots());
      conclude_exactly(row);
      check_interrupt();
    }
  }

  /// Measures a row against slots in float64. Keeps the winner, and bounds the losers' groups.
  [[gnu::noinline]] void measure(Index row, Index first, Index end) {
    with_reader(rows_.table(), [&](auto& reader) {
      const auto values = reader[rows_.tiles().first(number_) + row];
      std::int32_t& winner = scratch_.winning_slots[row];
      double& shortest = scratch_.exact_distances[row];
      for (Index next = first; next < end; ++next) {
        const Index centre = grouping_.centre_of[next];
        auto slot = static_cast<std::int32_t>(next);
        double distance = values.squared_distance(exact_[centre]);
        if constexpr (Hartigan) {
          distance *= centre == bounds_.labels[row] ? targets_.leave[centre] : targets_.join[slot];
        }
        if (winner < 0 || distance < shortest ||
            (distance == shortest && centre < grouping_.centre_of[winner])) {
          std::swap(winner, slot);
          std::swap(shortest, distance);
        }
        if (slot < 0) continue;
        float& bound = bounds_.lower_of(slot >> bits_)[row];
        bound = std::min(bound, (in_frame(distance) * (1 - bound_slack)) - 1e-30F);
      }
    });
  }

  void conclude_exactly(Index row) {
    const double distance = scratch_.exact_distances[row];
    bounds_.upper[row] = (in_frame(distance) * (1 + bound_slack)) + 1e-30F;
    if (!std::isinf(distance)) return;
    bounds_.upper[row] = infinity;
    overflowed_ = true;
  }

  [[nodiscard]] float in_frame(double squared_distance) const {
    const double finite = std::min(squared_distance, std::numeric_limits<double>::max());
    return static_cast<float>(std::sqrt(finite) * rows_.frame().scale);
  }

  PackedRows<Filter>& rows_;
  const Targets<Filter>& targets_;
  const Grouping& grouping_;
  const ExactCentres& exact_;
  TileBounds bounds_;
  SearchScratch& scratch_;
  const typename Filter::Tile* tile_ = nullptr;
  Index number_;
  Index count_;
  Index groups_;
  Index searched_ = 0;
  Index open_vectors_ = 0;
  Index doubts_ = 0;
  int bits_;
  std::int32_t slot_mask_;
  int worker_;
  bool overflowed_ = false;
};

MLOPT_KERNELS_END
