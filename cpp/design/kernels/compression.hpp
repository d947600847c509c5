// A sparse copy of a dense table whose cells mostly equal their columns' centres, as dummies do.
#pragma once

#include <algorithm>

#include "core/interrupt.hpp"
#include "design/kernels.hpp"
#include "design/kernels/scaled_rows.hpp"

MLOPT_KERNELS_BEGIN

inline bool compress(const Table& table, const Layout& layout, Index most_entries,
                     CompressedRows& copy) {
  constexpr Index together = 32;
  const Index columns = table.columns;
  ScaledRows<double> rows;
  rows.reserve(together, layout.head_width);
  // Pages that are never written take no memory.
  copy.values.reserve(most_entries + (together * columns));
  copy.indices.reserve(most_entries + (together * columns));
  copy.starts.assign(table.rows + 1, 0);
  double* const values = copy.values.data();
  std::int32_t* const indices = copy.indices.data();
  Index count = 0;
  for (Index first = 0; first < table.rows; first += together) {
    rows.load(table, layout, first, std::min(together, table.rows - first));
    for (Index slot = 0; slot < rows.size(); ++slot) {
      const double* const head = rows.head(slot);
      for (Index start = 0; start < columns; start += 32) {
        std::uint64_t filled = 0;  // Two bits for each double, of which one is kept.
        for (Index i = 0; i < std::min<Index>(32, columns - start); i += lanes_of<double>)
          filled |= std::uint64_t{lane_bits(same_bits<Ints>(load(head + start + i) != 0))}
                    << (2 * i);
        for (filled &= 0x5555555555555555U; filled != 0; filled &= filled - 1) {
          const Index column = start + (__builtin_ctzll(filled) / 2);
          indices[count] = static_cast<std::int32_t>(column);
          values[count++] = head[column];
        }
      }
      copy.starts[first + slot + 1] = count;
    }
    // A NaN is better named from the user's own table.
    const Index begun = copy.starts[first];
    if (count > most_entries || !std::isfinite(squared_norm(values + begun, count - begun)))
      return false;
    if (first % 4096 == 0) check_interrupt();
  }
  return true;
}

MLOPT_KERNELS_END
