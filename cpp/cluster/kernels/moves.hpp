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
  MLOPT_INLINE void for_each(Index first_tile, Index end_tile, const Reader& reader,
                             const Visit& visit) const {
    constexpr Index ahead = 6;
    for (Index tile = first_tile; tile < end_tile; ++tile) {
      const Index first = tiles_.first(tile);
      const Move* moves = room(tile);
      const Index count = counts_[tile];
      const Index prefetched = 2 * count > tiles_.size ? 0 : count;
      for (Index i = 0; i < std::min(ahead, prefetched); ++i) reader.prefetch(first + moves[i].row);
      for (Index i = 0; i < count; ++i) {
        if (i + ahead < prefetched) reader.prefetch(first + moves[i + ahead].row);
        visit(first + moves[i].row, moves[i].other);
      }
      if (count > 64) check_interrupt();
    }
  }

 private:
  Blocks tiles_;
  std::vector<Index> counts_;
  Buffer<Move> moves_;
};

MLOPT_KERNELS_END
