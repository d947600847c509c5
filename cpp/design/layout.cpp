#include "design/layout.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace mlopt {
namespace {

std::uint16_t leading_bits(double value) {
  return static_cast<std::uint16_t>((std::bit_cast<std::uint64_t>(value) + (1ULL << 47U)) >> 48U);
}

}  // namespace

Layout::Layout(const Table& table, const Scaling& scaling, double constant_value)
    : centres(scaling.centres),
      factors(table.columns),
      tail_factors(table.sparse() ? table.columns : 0),
      constant(constant_value),
      positions(table.columns + 1) {
  for (Index column = 0; column < table.columns; ++column) {
    const bool in_head = !table.sparse() || centres[column] != 0;
    factors[column] = 1 / scaling.scales[column];
    plain = plain && centres[column] == 0 && factors[column] == 1;
    if (!in_head) tail_factors[column] = leading_bits(factors[column]);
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

void Layout::pack(const double* values, double* target) const {
  std::copy_n(values, columns(), target + (has_tail() ? head_width : 0));
  target[positions.back()] = values[columns()];
  if (!has_tail()) return;
  for (const Index column : head_columns) {
    target[positions[column]] = values[column];
    target[head_width + column] = 0;
  }
}

void Layout::unpack(const double* values, double* target) const {
  std::copy_n(values + (has_tail() ? head_width : 0), columns(), target);
  target[columns()] = values[positions.back()];
  if (!has_tail()) return;
  for (const Index column : head_columns) target[column] = values[positions[column]];
}

}  // namespace mlopt
