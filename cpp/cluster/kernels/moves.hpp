// The rows that a search wants in another cluster, tile by tile and in row order.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "cluster/kernels/filter.hpp"
#include "core/buffer.hpp"
#include "core/interrupt.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

struct Move {
  /// The cluster at the end of the move that the row's label does not name.
  std::int32_t other;
  Offset row;
};

class Moves {
 public:
  explicit Moves(Blocks tiles) : tiles_(tiles), counts_(tiles.count()), moves_(tiles.total) {}

  [[nodiscard]] const Blocks& tiles() const { return tiles_; }
  [[nodiscard]] Index total() const { return std::reduce(counts_.begin(), counts_.end()); }

  [[nodiscard]] std::span<const Move> of(Index tile) const {
    return {room(tile), static_cast<std::size_t>(counts_[tile])};
  }

  /// Space for one move for each row of the tile.
  [[nodiscard]] Move* room(Index tile) const { return moves_.data() + tiles_.first(tile); }
  void set_count(Index tile, Index count) { counts_[tile] = count; }

  /// Calls `visit(row, other)` for the moves of a range of tiles, prefetching their rows.
  template <class Reader, class Visit>
  MLOPT_INLINE void for_each(Index first_tile, Index end_tile, Reader& reader,
                             const Visit& visit) const {
    // Most tiles have few moves, so the prefetching runs ahead across tiles.
    Index ahead_tile = first_tile;
    Index ahead = 0;
    const auto prefetch_next = [&]() MLOPT_INLINE_LAMBDA {
      for (; ahead_tile < end_tile && ahead == counts_[ahead_tile]; ahead = 0) ++ahead_tile;
      if (ahead_tile < end_tile)
        reader.prefetch(tiles_.first(ahead_tile) + room(ahead_tile)[ahead++].row);
    };
    const bool scattered = few_in(first_tile, end_tile);
    for (int lead = 0; scattered && lead < 8; ++lead) prefetch_next();
    for (Index tile = first_tile; tile < end_tile; ++tile) {
      const Index first = tiles_.first(tile);
      for (const Move move : of(tile)) {
        if (scattered) prefetch_next();
        visit(first + move.row, move.other);
      }
      if (counts_[tile] > 64) check_interrupt();
    }
  }

 private:
  /// Whether fewer than half of these tiles' rows move.
  [[nodiscard, gnu::noinline]] bool few_in(Index first_tile, Index end_tile) const {
    return 2 * std::reduce(counts_.begin() + first_tile, counts_.begin() + end_tile) <
           tiles_.end(end_tile - 1) - tiles_.first(first_tile);
  }

  Blocks tiles_;
  std::vector<Index> counts_;
  Buffer<Move> moves_;
};

MLOPT_KERNELS_END
