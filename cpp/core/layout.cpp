#include "core/layout.hpp"

#include <bit>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace mlopt {
namespace {

std::uint16_t leading_bits(double value) {
  return static_cast<std::uint16_t>((std::bit_cast<std::uint64_t>(value) + (1ULL << 47U)) >> 48U);
}

}  // namespace

Layout::Layout(const Table& table, Values column_centres, const Values& scales,
               double constant_value)
    : centres(std::move(column_centres)), constant(constant_value), positions(table.columns + 1) {
  for (Index column = 0; column < table.columns; ++column) {
    const bool in_head = !table.sparse() || centres[column] != 0;
    factors.push_back(1 / scales[column]);
    if (table.sparse()) tail_factors.push_back(in_head ? 0 : leading_bits(factors.back()));
    if (in_head) head_columns.push_back(column);
  }
  positions.back() = static_cast<std::int32_t>(head_columns.size());
  head_width = round_up(positions.back() + 1, 8);
  size = head_width + round_up(std::ssize(tail_factors), 8);
  if (size > std::numeric_limits<std::int32_t>::max())
    throw std::invalid_argument("X has too many columns for this solver.");
  std::iota(positions.begin(), positions.end() - 1, head_width);
  for (std::int32_t i = 0; i < positions.back(); ++i) positions[head_columns[i]] = i;
}

}  // namespace mlopt
