// The labels and bounds of all rows, and the search pass that keeps them up to date.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "cluster/kernels/moves.hpp"
#include "cluster/kernels/tile_search.hpp"

MLOPT_KERNELS_BEGIN

class Assignment {
 public:
  /// The lower bounds may take `bound_bytes` for each row.
  Assignment(PackedRows& rows, Index bound_bytes)
      : rows_(rows), tiles_(rows.tiles()), bound_bytes_(bound_bytes), moves_(tiles_) {}

  [[nodiscard]] std::int32_t* labels() const { return labels_.data(); }
  [[nodiscard]] const float* upper_bounds() const { return upper_.data(); }
  [[nodiscard]] const Moves& moves() const { return moves_; }

  void expect_jump() { fresh_ = true; }

  /// Frees the lower bounds, which the next search rebuilds.
  void release() {
    lower_ = {};
    fresh_ = true;
  }

  /// Relabels the rows. Each move's `other` is the old label, or -1 for none.
  void assign(const Matrix& centres) { search(centres, nullptr); }

  /// Leaves the labels alone. Each move's `other` is where Hartigan's rule would send the row.
  void propose(const Matrix& means, const Index* counts) { search(means, counts); }

 private:
  /// More groups prune more, but each costs a bound per row in every pass, and memory.
  [[nodiscard]] int group_bits(Index centres) const {
    const double cycles = rows_.cycles_per_distance();
    const double balanced =
        std::sqrt(static_cast<double>(centres) * cycles * std::clamp(cycles, 1.0, 4.0));
    // A fit holds about eight copies of the centres. What 32 MiB does not cover, bounds give up.
    const Index excess =
        std::max<Index>((64 * centres * rows_.table().columns) - (Index{32} << 20), 0);
    const Index affordable = (bound_bytes_ - (excess / tiles_.total)) / 4;
    const Index groups =
        std::clamp<Index>(std::llround(balanced), 1, std::max<Index>(affordable, 8));
    int bits = rows_.least_group_bits();
    while (divide_up(centres, Index{1} << bits) > groups) ++bits;
    return bits;
  }

  void prepare(const Matrix& centres, const Index* counts) {
    const Index padded_rows = tiles_.count() * stride();
    const bool first_pass = labels_.data() == nullptr;
    if (first_pass) {
      labels_.reserve(padded_rows);
      upper_.reserve(padded_rows);
      parallel_ranges(tiles_.total, 2, [&](Index first, Index end) {
        std::fill(labels_.data() + first, labels_.data() + end, -1);
      });
      std::fill(labels_.data() + tiles_.total, labels_.data() + padded_rows, 0);
    }
    fresh_ = fresh_ || centres.rows() != centres_.rows();
    if (fresh_) {
      if (centres.rows() > centres_.rows()) centres_ = {};  // Frees the old before taking more.
      centres_ = centres;
      targets_.reset(Grouping::by_position(centres, group_bits(centres.rows())), centres_, rows_);
      lower_.reserve(padded_rows * targets_.grouping.groups());
    }
    if (!fresh_ || counts != nullptr) targets_.advance(centres_, centres, rows_, counts);
  }

  [[nodiscard]] Index stride() const {
    return std::min(tiles_.size, round_up(tiles_.total, lanes));
  }

  void search(const Matrix& centres, const Index* counts) {
    prepare(centres, counts);
    const ExactCentres exact(centres_, rows_.table());
    const Index groups = targets_.grouping.groups();
    const double cycles = rows_.cycles(centres.rows()) / (fresh_ ? 1 : 2);
    parallel_for(tiles_.count(), cycles, [&](Index tile, int worker) {
      const Index first = tiles_.first(tile);
      const TileBounds bounds{.labels = labels_.data() + first,
                              .upper = upper_.data() + first,
                              .lower = lower_.data() + (first * groups),
                              .stride = stride()};
      SearchScratch& scratch = scratch_[worker];
      TileSearch search(rows_, targets_, exact, tile, bounds, scratch);
      record(tile, search.run(fresh_, worker), scratch.winning_slots.data(), bounds);
    });
    fresh_ = false;
  }

  void record(Index tile, std::span<const Offset> searched, const std::int32_t* winning_slots,
              TileBounds bounds) {
    const Grouping& grouping = targets_.grouping;
    const Index* centre_of = grouping.centre_of.data();
    std::int32_t* labels = labels_.data() + tiles_.first(tile);
    Move* const moves = moves_.room(tile);
    const bool hartigan = targets_.hartigan;
    Index count = 0;
    for (const Offset row : searched) {
      const auto winner = static_cast<std::int32_t>(centre_of[winning_slots[row]]);
      const std::int32_t label = labels[row];
      if (winner == label) continue;
      moves[count++] = {.other = hartigan ? winner : label, .row = row};
      if (!hartigan) labels[row] = winner;
    }
    moves_.set_count(tile, count);
    if (hartigan) {
      // Whichever of the two clusters the row ends in, these bounds hold.
      for (const Move move : moves_.of(tile)) {
        bounds.upper[move.row] = infinity;
        bounds.lower_of(grouping.slot_of[move.other] >> grouping.bits)[move.row] = 0;
        bounds.lower_of(grouping.slot_of[labels[move.row]] >> grouping.bits)[move.row] = 0;
      }
    }
  }

  PackedRows& rows_;
  Blocks tiles_;
  Index bound_bytes_;
  Matrix centres_;
  Targets targets_;
  Buffer<std::int32_t> labels_;
  Buffer<float> upper_;
  Buffer<float> lower_;
  Moves moves_;
  PerWorker<SearchScratch> scratch_;
  bool fresh_ = true;
};

MLOPT_KERNELS_END
