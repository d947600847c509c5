// How columns are centred, scaled and ordered for solvers that work row by row.
#pragma once

#include <cstdint>
#include <vector>

#include "design/scaling.hpp"

namespace mlopt {

/// A packed row has a dense head, which ends in a constant, and a tail of listed entries. The head
/// has all the columns of a dense table, and those of a sparse one that are centred.
struct Layout {
  Layout(const Table& table, const Scaling& scaling, double constant_value);

  [[nodiscard]] Index columns() const { return std::ssize(centres); }
  [[nodiscard]] bool has_tail() const { return size > head_width; }

  /// Of a packed row of the table, in doubles.
  [[nodiscard]] Index row_size(const Table& table) const {
    return head_width + (has_tail() ? 2 * table.values_per_row() : 0);
  }

  /// From a value for each column and then the constant, to the packed order.
  void pack(const double* values, double* target) const;
  void unpack(const double* values, double* target) const;

  Values centres;
  Values factors;
  /// For a sparse table: the factors' leading bits, or 0 for the head's columns.
  std::vector<std::uint16_t> tail_factors;
  double constant;
  /// Whether no column is centred or scaled.
  bool plain = true;
  std::vector<Index> head_columns;
  /// Of each column, and then of the constant.
  std::vector<std::int32_t> positions;
  /// Both are padded with zeros to whole vectors of doubles.
  Index head_width = 0;
  Index size = 0;
};

}  // namespace mlopt
