// How columns are centred, scaled and ordered for solvers that work row by row.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/vectors.hpp"

namespace mlopt {

/// A packed row has a dense head, which ends in a constant, and a tail of listed entries. The head
/// has all the columns of a dense table, and those of a sparse one that are centred.
struct Layout {
  /// The scales' reciprocals have five significant bits, so that a table of them fits the cache.
  Layout(const Table& table, Values column_centres, const Values& scales, double constant_value)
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

  static std::uint16_t leading_bits(double value) {
    return static_cast<std::uint16_t>((std::bit_cast<std::uint64_t>(value) + (1ULL << 47U)) >> 48U);
  }

  [[nodiscard]] Index columns() const { return std::ssize(centres); }
  [[nodiscard]] bool has_tail() const { return size > head_width; }

  /// Of a packed row of the table, in doubles.
  [[nodiscard]] Index row_size(const Table& table) const {
    return head_width + (has_tail() ? 2 * table.values_per_row() : 0);
  }

  /// From a value for each column and then the constant, to the packed order.
  [[nodiscard]] Values packed(const double* values) const {
    Values result(size);
    for (Index i = 0; i <= columns(); ++i) result[positions[i]] = values[i];
    return result;
  }

  void unpack(const Values& values, double* target) const {
    for (Index i = 0; i <= columns(); ++i) target[i] = values[positions[i]];
  }

  Values centres;
  Values factors;
  /// For a sparse table: the factors' leading bits, or 0 for the head's columns.
  std::vector<std::uint16_t> tail_factors;
  double constant;
  std::vector<Index> head_columns;
  /// Of each column, and then of the constant.
  std::vector<std::int32_t> positions;
  /// Both are padded with zeros to whole vectors of doubles.
  Index head_width = 0;
  Index size = 0;
};

}  // namespace mlopt
