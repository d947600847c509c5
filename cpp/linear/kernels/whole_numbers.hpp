// Finds the columns that hold only whole numbers, for `column_precision`.
#pragma once

#include <cmath>
#include <vector>

#include "core/interrupt.hpp"
#include "linear/kernels/variables.hpp"

MLOPT_KERNELS_BEGIN

/// The magnitude of a whole number, and infinity for any other. Adding 2^52 rounds off a fraction.
template <class Value>
MLOPT_INLINE Value size_if_whole(Value value) {
  const Value size = max(value, -value);
  const Value capped = min(size, Value{} + 0x1p52);
  return (capped + 0x1p52) - 0x1p52 == capped ? size : Value{} + HUGE_VAL;
}

/// Raises each feature's entry of `largest` to the greatest `size_if_whole` in the tile.
inline void find_largest_whole(const VariableTile& tile, const std::vector<double>& shift,
                               std::vector<double>& largest) {
  for (Index feature = 0; feature < std::ssize(largest); ++feature) {
    if (largest[feature] == HUGE_VAL) continue;
    const double* const values = tile.column(1 + feature);
    const double origin = shift[1 + feature];
    Doubles even{};
    Doubles odd{};
    for (Index row = 0; row < tile.padded_rows(); row += 2 * double_lanes) {
      even = max(even, size_if_whole(load(values + row) + origin));
      odd = max(odd, size_if_whole(load(values + row + double_lanes) + origin));
    }
    for (int lane = 0; lane < double_lanes; ++lane)
      largest[feature] = std::max({largest[feature], even[lane], odd[lane]});
  }
}

/// The same for a whole table. It stops once every column has shown a fraction.
inline std::vector<double> largest_whole(const Table& table) {
  std::vector<double> largest(table.columns);
  Index undecided = table.columns;
  with_reader(table, [&](auto& reader) {
    for (Index row = 0; row < table.rows && undecided > 0; ++row) {
      reader[row].for_each([&](Index column, double value) {
        if (largest[column] == HUGE_VAL) return;
        largest[column] = max(largest[column], size_if_whole(value));
        undecided -= static_cast<Index>(largest[column] == HUGE_VAL);
      });
      if (row % 256 == 0) check_interrupt();
    }
  });
  return largest;
}

MLOPT_KERNELS_END
