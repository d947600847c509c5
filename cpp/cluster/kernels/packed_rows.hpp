// A table cut into tiles, each packed for a filter when it is first needed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "cluster/kernels/filter.hpp"
#include "core/buffer.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

template <class Filter>
class PackedRows {
 public:
  using Tile = typename Filter::Tile;

  /// With `keep`, each tile is packed once. Otherwise it is packed whenever it is asked for.
  PackedRows(const Table& table, const Frame& frame, bool keep)
      : table_(table),
        frame_(frame),
        tiles_{.total = table.rows, .size = tile_size(table)},
        cycles_per_distance_(Filter::cycles_per_distance(table)) {
    if (!keep) return;
    kept_.resize(tiles_.count());
    Index bytes = 0;
    for (Index tile = 0; tile < tiles_.count(); ++tile) {
      kept_[tile].offset = bytes;
      bytes += round_up(Tile::bytes(table, tiles_.first(tile), tiles_.length(tile)), 64);
    }
    storage_.reserve(bytes);
  }

  /// Samples come and go within a fit, and must not leave their pages behind.
  ~PackedRows() {
    if (table_.selection != nullptr) storage_.return_pages();
  }

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] const Blocks& tiles() const { return tiles_; }
  [[nodiscard]] double cycles_per_distance() const { return cycles_per_distance_; }

  /// Roughly what it costs to scan every row against `centres` centres.
  [[nodiscard]] double cycles(Index centres) const {
    return static_cast<double>(table_.rows) *
           (4 + (cycles_per_distance_ * static_cast<double>(centres + (kept_.empty() ? 32 : 4))));
  }

  /// Valid until this worker asks again. Refuses NaN and infinity.
  const Tile& tile(Index number, int worker) {
    const Index first = tiles_.first(number);
    if (kept_.empty()) {
      Temporary& temporary = temporaries_[worker];
      temporary.storage.reserve(Tile::bytes(table_, first, tiles_.length(number)));
      return pack(temporary.tile, number, temporary.storage.data());
    }
    Kept& kept = kept_[number];
    if (!kept.packed) {
      pack(kept.tile, number, storage_.data() + kept.offset);
      kept.packed = true;
    }
    return kept.tile;
  }

 private:
  struct Kept {
    Tile tile;
    Index offset = 0;
    bool packed = false;
  };

  struct Temporary {
    Tile tile;
    Buffer<std::byte> storage;
  };

  /// Large tiles fill the batches of a pruned search; small ones stay in cache and share out well.
  static Index tile_size(const Table& table) {
    const Index in_cache = (Index{256} << 10) / Filter::bytes_per_row(table);
    const auto wanted = static_cast<std::uint64_t>(std::min(in_cache, table.rows / 8));
    return std::clamp<Index>(static_cast<Index>(std::bit_floor(wanted)), 256, 2048);
  }

  const Tile& pack(Tile& tile, Index number, std::byte* storage) const {
    tile.pack(table_, frame_, tiles_.first(number), tiles_.length(number), storage);
    if (!tile.trusted) require_finite(table_, tiles_.first(number), tiles_.end(number));
    return tile;
  }

  Table table_;
  const Frame& frame_;
  Blocks tiles_;
  double cycles_per_distance_;
  std::vector<Kept> kept_;
  Buffer<std::byte> storage_;
  PerWorker<Temporary> temporaries_;
};

MLOPT_KERNELS_END
