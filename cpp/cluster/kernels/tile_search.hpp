// Finds the nearest centre of each row in one tile. The filter runs only on the (row, group) pairs
// that the bounds leave open, and the referee settles what the filter leaves in doubt.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>

#include "cluster/kernels/referee.hpp"

MLOPT_KERNELS_BEGIN

class TileSearch {
 public:
  TileSearch(PackedRows& rows, const Targets& targets, const ExactCentres& exact, Index tile,
             TileBounds bounds, SearchScratch& scratch)
      : referee_(rows, targets, exact, tile, bounds, scratch),
        rows_(rows),
        targets_(targets),
        bounds_(bounds),
        scratch_(scratch),
        tile_(tile),
        count_(rows.tiles().length(tile)),
        groups_(targets.grouping.groups()),
        group_cycles_(rows.cycles_per_distance() * static_cast<double>(targets.grouping.size(0))) {
    scratch.reserve(bounds.stride, groups_);
  }

  /// Returns the rows whose entry in `scratch.winning_slots` may differ from their label. With
  /// `fresh`, the bounds are not read and every row has an entry.
  std::span<const Offset> run(bool fresh, int worker) {
    const double open_share = fresh ? 1 : loosen_bounds();
    if (open_share == 0) return {};
    rows_.with_tile(tile_, worker, targets_.packed,
                    [&]<class Filter>(Filter, const auto& tile, const auto& centres) {
                      const TileScanner<Filter> scanner(tile, targets_, bounds_.labels);
                      if (!tile.trusted || !centres.trusted) {
                        if (fresh) list_all_rows();
                        referee_.settle_without_filter(searched());
                      } else if (listing_pays(open_share)) {
                        search_own_groups(scanner);
                        if (groups_ > 1) search_other_groups(scanner);
                      } else {
                        targets_.hartigan ? scan_all<true>(scanner) : scan_all<false>(scanner);
                        conclude_all(scanner, fresh);
                      }
                      referee_.settle_doubts(scanner);
                    });
    std::fill(bounds_.upper + count_, bounds_.upper + round_up(count_, lanes), -infinity);
    return searched();
  }

  [[nodiscard]] bool overflowed() const { return referee_.overflowed(); }

 private:
  [[nodiscard]] std::span<const Offset> searched() const {
    return {scratch_.searched.data(), static_cast<std::size_t>(searched_)};
  }

  /// A listed pair costs its distances plus gathers and scatters.
  [[nodiscard]] bool listing_pays(double open_share) const {
    return open_share * ((1.1 * group_cycles_) + 12) < group_cycles_ + 2;
  }

  /// Lists the rows that may have a new nearest centre, and returns the share of open pairs.
  double loosen_bounds() {
    Ints open{};
    Index group = 0;
    for (; group + 4 < groups_; group += 4) open += loosen_groups<4>(group);
    switch (groups_ - group) {
      case 1:
        open += loosen_groups<1>(group);
        break;
      case 2:
        open += loosen_groups<2>(group);
        break;
      case 3:
        open += loosen_groups<3>(group);
        break;
      default:
        open += loosen_groups<4>(group);
    }
    return sum(to_floats(open)) / static_cast<double>(count_ * groups_);
  }

  /// One sweep over the rows, which counts open pairs. The first also loosens the upper bounds,
  /// and the last also lists the rows.
  template <int Groups>
  [[gnu::noinline]] Ints loosen_groups(Index first) {
    const TileBounds bounds = bounds_;
    const Lookup travel(targets_.travel);
    const float* const stretch = targets_.rescaled ? targets_.stretch.data() : nullptr;
    Floats shrink[Groups];
    Floats drift[Groups];
    for (int i = 0; i < Groups; ++i) {
      shrink[i] = broadcast(targets_.shrink[first + i]);
      drift[i] = broadcast(targets_.drift[first + i]);
    }
    std::int32_t* const open_so_far = scratch_.open_so_far.data();
    Offset* const vectors = scratch_.open_vectors.data();
    Offset* end = scratch_.searched.data();
    Index open_vectors = 0;
    Ints open_pairs{};
    const bool last = first + Groups == groups_;
    for (Index row = 0, count = count_; row < count; row += lanes) {
      Floats upper = load(bounds.upper + row);
      Ints open{};
      if (first == 0) {
        upper *=
            stretch != nullptr ? gather(stretch, bounds.labels + row) : broadcast(1 + bound_slack);
        upper += travel(bounds.labels + row);
        store(bounds.upper + row, upper);
      } else {
        open = load(open_so_far + row);
      }
      MLOPT_UNROLL
      for (int i = 0; i < Groups; ++i) {
        float* const lower = bounds.lower_of(first + i) + row;
        const Floats loosened = (load(lower) * shrink[i]) - drift[i];
        store(lower, loosened);
        open += loosened <= upper;  // True is -1.
      }
      if (last) {
        const LaneBits bits = lane_bits(open < 0);
        end = append_lanes(end, row, bits);
        vectors[open_vectors] = static_cast<Offset>(row);
        open_vectors += bits != 0 ? 1 : 0;
        open_pairs -= open;
      }
      store(open_so_far + row, open);
      // The bounds are read once in a pass, in runs too short for the hardware to foresee.
      __builtin_prefetch(bounds.lower_of(first + Groups) + (Groups * row), 1);
      if constexpr (Groups > 2)
        __builtin_prefetch(bounds.lower_of(first + Groups) + (Groups * row) + 16, 1);
    }
    open_vectors_ = open_vectors;
    searched_ = end - scratch_.searched.data();
    return open_pairs;
  }

  void list_all_rows() {
    std::iota(scratch_.searched.begin(), scratch_.searched.begin() + count_, 0);
    searched_ = count_;
    for (Index group = 0; group < groups_; ++group) {
      std::fill_n(bounds_.lower_of(group), round_up(count_, lanes), 0.0F);
    }
  }

  /// Every row against every group, taking as many groups at a time as stay in cache.
  template <bool Scaled, class Scanner>
  [[gnu::noinline]] void scan_all(const Scanner scanner) {
    const Blocks chunks{.total = groups_, .size = 1 + static_cast<Index>(2048 / group_cycles_)};
    std::int32_t* const firsts = scratch_.winning_keys.data();
    std::int32_t* const seconds = scratch_.second_keys.data();
    std::int32_t* const rivals = scratch_.rival_keys.data();
    std::int32_t* const slots = scratch_.winning_slots.data();
    const TileBounds bounds = bounds_;
    const Index count = count_;
    for (Index chunk = 0; chunk < chunks.count(); ++chunk) {
      for (Index row = 0; row < count; row += lanes) {
        const Run rows{row};
        const auto batch = scanner.batch(rows);
        const auto resume = [&](const std::int32_t* keys) {
          return chunk == 0 ? broadcast(no_key) : load(keys + row);
        };
        TwoNearest best{.first = resume(firsts), .second = resume(seconds)};
        Ints rival = resume(rivals);
        Ints slot = resume(slots);
        for (Index group = chunks.first(chunk), end = chunks.end(chunk); group < end; ++group) {
          const TwoNearest found = scanner.template two_nearest<Scaled>(batch, rows, group);
          if (chunks.total > 1)
            store(bounds.lower_of(group) + row, scanner.lower(batch, found.first));
          const Ints wins = found.first < best.first;
          rival = min(rival, max(found.first, best.first));
          best = {.first = min(found.first, best.first),
                  .second = wins ? found.second : best.second};
          slot = wins ? scanner.slot(group, found.first) : slot;
        }
        store(firsts + row, best.first);
        store(seconds + row, best.second);
        store(rivals + row, rival);
        store(slots + row, slot);
      }
      if (chunk % 16 == 15) check_interrupt();
    }
  }

  /// Sets the winners' bounds after `scan_all`, and lists the rows whose label may change.
  template <class Scanner>
  [[gnu::noinline]] void conclude_all(const Scanner scanner, bool fresh) {
    const TileBounds bounds = bounds_;
    const Grouping& grouping = targets_.grouping;
    const int bits = grouping.bits;
    const Index count = count_;
    Offset* end = scratch_.searched.data();
    for (Index row = 0; row < count; row += lanes) {
      const Run rows{row};
      const auto batch = scanner.batch(rows);
      const std::int32_t* slots = scratch_.winning_slots.data() + row;
      const Floats own = scanner.upper(batch, rows.read(scratch_.winning_keys.data()));
      Floats others = scanner.lower(batch, rows.read(scratch_.second_keys.data()));
      store(bounds.upper + row, own);
      Ints labelled = load(bounds.labels + row);
      if (groups_ == 1) {
        store(bounds.lower + row, others);
      } else {
        MLOPT_UNROLL
        for (int lane = 0; lane < lanes; ++lane)
          bounds.lower_of(slots[lane] >> bits)[row + lane] = others[lane];
        others = min(others, scanner.lower(batch, rows.read(scratch_.rival_keys.data())));
        // In a fresh search, a label need not name any of today's centres.
        labelled = fresh ? broadcast(-1) : gather(grouping.slot_of.data(), bounds.labels + row);
      }
      const LaneBits real = first_lanes(count - row);
      const LaneBits doubts = lane_bits(others <= own) & real;
      referee_.doubt(rows, doubts);
      end = append_lanes(end, row, doubts | (lane_bits(labelled != load(slots)) & real));
    }
    searched_ = end - scratch_.searched.data();
  }

  /// Sorts the open rows into a list for each group, by their labels. Returns the first list.
  Offset* list_by_own_group() {
    Index* const lengths = scratch_.list_lengths.data();
    Offset* const lists = scratch_.lists_by_group.data();
    const Index room = scratch_.room;
    const std::int32_t* const labels = bounds_.labels;
    if (groups_ == 1) {
      lengths[0] = searched_;
      return scratch_.searched.data();
    }
    const float* const group_of = targets_.group_of.data();
    if ((groups_ + 2) * open_vectors_ > 3 * searched_) {
      for (const Offset row : searched()) {
        const auto group = static_cast<Index>(group_of[labels[row]]);
        lists[(group * room) + lengths[group]++] = row;
      }
      return lists;
    }
    // With few groups, a vector sweep for each is quicker than a chain of dependent counts.
    const std::span vectors(scratch_.open_vectors.data(), open_vectors_);
    const Lookup lookup(targets_.group_of);
    float* const own = scratch_.own_groups.data();
    const std::int32_t* const open = scratch_.open_so_far.data();
    for (const Index row : vectors)
      store(own + row, load(open + row) < 0 ? lookup(labels + row) : broadcast(-1.0F));
    for (Index group = 0; group < groups_; ++group) {
      Offset* end = lists + (group * room);
      for (const Index row : vectors)
        end = append_lanes(end, row, lane_bits(load(own + row) == static_cast<float>(group)));
      lengths[group] = end - (lists + (group * room));
    }
    return lists;
  }

  /// Tightens each open row's upper bound by searching the group that it is in.
  template <class Scanner>
  [[gnu::noinline]] void search_own_groups(const Scanner scanner) {
    const TileBounds bounds = bounds_;
    Offset* const lists = list_by_own_group();
    std::int32_t* const slots = scratch_.winning_slots.data();
    std::int32_t* const keys = scratch_.winning_keys.data();
    for (Index group = 0; group < groups_; ++group) {
      const auto take = [&](const auto& batch, Listed rows, TwoNearest found) MLOPT_INLINE_LAMBDA {
        const Floats own = scanner.upper(batch, found.first);
        const Floats others = scanner.lower(batch, found.second);
        rows.write(bounds.upper, own);
        rows.write(bounds.lower_of(group), others);
        rows.write(slots, scanner.slot(group, found.first));
        if (groups_ > 1) rows.write(keys, found.first);
        referee_.doubt(rows, lane_bits(others <= own) & first_lanes(rows.count));
      };
      scanner.search(lists + (group * scratch_.room), scratch_.list_lengths[group], group, scratch_,
                     take);
    }
  }

  template <class Scanner>
  [[gnu::noinline]] void search_other_groups(const Scanner scanner) {
    Offset* const list = scratch_.list.data();
    const std::span vectors(scratch_.open_vectors.data(), open_vectors_);
    const float* const upper = bounds_.upper;
    const std::int32_t* const slots = scratch_.winning_slots.data();
    const int bits = targets_.grouping.bits;
    for (Index group = 0; group < groups_; ++group) {
      float* const lower = bounds_.lower_of(group);
      Offset* end = list;
      for (const Index row : vectors) {
        const Ints elsewhere = (load(slots + row) >> bits) != static_cast<std::int32_t>(group);
        end =
            append_lanes(end, row, lane_bits((load(lower + row) <= load(upper + row)) & elsewhere));
      }
      const auto take = [&](const auto& batch, Listed rows, TwoNearest found) MLOPT_INLINE_LAMBDA {
        const Floats nearest = scanner.lower(batch, found.first);
        rows.write(lower, nearest);
        const LaneBits contested = lane_bits(nearest <= rows.read(upper)) & first_lanes(rows.count);
        if (contested != 0) challenge(scanner, batch, rows, group, found, contested);
      };
      scanner.search(list, end - list, group, scratch_, take);
      if (group % 64 == 63) check_interrupt();
    }
  }

  /// For rows that another group's nearest centre may take from their winner so far.
  template <class Scanner, class Batch>
  MLOPT_INLINE void challenge(const Scanner& scanner, const Batch& batch, Listed rows, Index group,
                              TwoNearest found, LaneBits contested) {
    const Floats own = scanner.upper(batch, found.first);
    const Floats others = scanner.lower(batch, found.second);
    const Floats beaten = scanner.lower(batch, rows.read(scratch_.winning_keys.data()));
    const Ints slot = scanner.slot(group, found.first);
    const LaneBits won = contested & lane_bits(own < rows.read(bounds_.upper));
    referee_.doubt(rows, contested & ~(won & lane_bits(own < min(beaten, others))));
    for (LaneBits left = won; left != 0;) {
      const int lane = pop_lane(left);
      const Index row = rows[lane];
      bounds_.lower_of(scratch_.winning_slots[row] >> targets_.grouping.bits)[row] = beaten[lane];
      bounds_.lower_of(group)[row] = others[lane];
      bounds_.upper[row] = own[lane];
      scratch_.winning_slots[row] = slot[lane];
      scratch_.winning_keys[row] = found.first[lane];
    }
  }

  Referee referee_;
  PackedRows& rows_;
  const Targets& targets_;
  TileBounds bounds_;
  SearchScratch& scratch_;
  Index tile_;
  Index count_;
  Index groups_;
  double group_cycles_;
  Index searched_ = 0;
  Index open_vectors_ = 0;
};

MLOPT_KERNELS_END
