// A table cut into tiles, each packed for a filter when it is first needed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "cluster/kernels/any_filter.hpp"
#include "core/buffer.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

class PackedRows {
 public:
  /// With `keep`, each tile is packed once. Otherwise it is packed whenever it is asked for.
  PackedRows(const Table& table, const Frame& frame, AnyFilter filter, bool keep)
      : table_(table),
        frame_(frame),
        filter_(filter),
        tiles_{.total = table.rows, .size = tile_size()},
        cycles_per_distance_(
            std::visit([&](auto kind) { return kind.cycles_per_distance(table); }, filter)) {
    if (!keep) return;
    kept_.resize(tiles_.count());
    Index bytes = 0;
    for (Index tile = 0; tile < tiles_.count(); ++tile) {
      kept_[tile].offset = bytes;
      bytes += round_up(tile_bytes(tile), 64);
    }
    storage_.reserve(bytes);
  }

  /// Samples come and go within a fit, and must not leave their pages behind.
  ~PackedRows() {
    if (table_.selection != nullptr) storage_.return_pages();
  }

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] AnyFilter filter() const { return filter_; }
  [[nodiscard]] const Blocks& tiles() const { return tiles_; }
  [[nodiscard]] double cycles_per_distance() const { return cycles_per_distance_; }

  [[nodiscard]] Index bytes_per_row() const {
    return std::visit([&](auto kind) { return kind.bytes_per_row(table_); }, filter_);
  }

  [[nodiscard]] int least_group_bits() const {
    return std::visit([&](auto kind) { return kind.least_group_bits(table_); }, filter_);
  }

  /// Roughly what it costs to scan every row against `centres` centres.
  [[nodiscard]] double cycles(Index centres) const {
    return static_cast<double>(table_.rows) *
           (4 + (cycles_per_distance_ * static_cast<double>(centres + (kept_.empty() ? 32 : 4))));
  }

  /// Calls `action(filter, packed tile, packed centres)` with the filter's own types. Refuses NaN
  /// and infinity.
  template <class Action>
  auto with_tile(Index number, int worker, const PackedCentres& centres, const Action& action) {
    const AnyTile& packed = tile(number, worker);
    return std::visit(
        [&]<class Filter>(Filter kind) {
          return action(kind, std::get<typename Filter::Tile>(packed), centres.as<Filter>());
        },
        filter_);
  }

 private:
  struct Kept {
    AnyTile tile;
    Index offset = 0;
    bool packed = false;
  };

  struct Temporary {
    AnyTile tile;
    Buffer<std::byte> storage;
  };

  /// Large tiles fill the batches of a pruned search; small ones stay in cache and share out well.
  [[nodiscard]] Index tile_size() const {
    const Index in_cache = (Index{256} << 10) / bytes_per_row();
    const auto wanted = static_cast<std::uint64_t>(std::min(in_cache, table_.rows / 8));
    return std::clamp<Index>(static_cast<Index>(std::bit_floor(wanted)), 256, 2048);
  }

  [[nodiscard]] Index tile_bytes(Index number) const {
    return std::visit(
        [&]<class Filter>(Filter) {
          return Filter::Tile::bytes(table_, tiles_.first(number), tiles_.length(number));
        },
        filter_);
  }

  /// Valid until this worker asks again.
  const AnyTile& tile(Index number, int worker) {
    if (kept_.empty()) {
      Temporary& temporary = temporaries_[worker];
      temporary.storage.reserve(tile_bytes(number));
      temporary.tile = pack(number, temporary.storage.data());
      return temporary.tile;
    }
    Kept& kept = kept_[number];
    if (!kept.packed) {
      kept.tile = pack(number, storage_.data() + kept.offset);
      kept.packed = true;
    }
    return kept.tile;
  }

  AnyTile pack(Index number, std::byte* storage) const {
    return std::visit(
        [&]<class Filter>(Filter) -> AnyTile {
          typename Filter::Tile packed;
          packed.pack(table_, frame_, tiles_.first(number), tiles_.length(number), storage);
          if (!packed.trusted) require_finite(table_, tiles_.first(number), tiles_.end(number));
          return packed;
        },
        filter_);
  }

  Table table_;
  const Frame& frame_;
  AnyFilter filter_;
  Blocks tiles_;
  double cycles_per_distance_;
  std::vector<Kept> kept_;
  Buffer<std::byte> storage_;
  PerWorker<Temporary> temporaries_;
};

MLOPT_KERNELS_END
