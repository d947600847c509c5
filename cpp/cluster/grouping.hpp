// Sorts centres into groups of neighbours, so that one lower bound can stand for a group.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/matrix.hpp"

namespace mlopt {

/// Centres laid out in slots. Each group is 2^bits consecutive slots; only the last can be short.
struct Grouping {
  int bits = 0;
  std::vector<Index> centre_of;
  std::vector<std::int32_t> slot_of;

  /// Slots in the centres' own order.
  static Grouping in_order(Index centres, int bits);
  /// Slots from repeated cuts across the direction in which the centres spread most.
  static Grouping by_position(const Matrix& centres, int bits);

  [[nodiscard]] Index slots() const { return std::ssize(centre_of); }
  [[nodiscard]] Index groups() const { return divide_up(slots(), Index{1} << bits); }
  [[nodiscard]] Index first(Index group) const { return group << bits; }
  [[nodiscard]] Index size(Index group) const {
    return std::min(Index{1} << bits, slots() - first(group));
  }
};

}  // namespace mlopt
