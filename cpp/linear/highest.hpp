// From scores to classes.
#pragma once

#include <algorithm>

#include "core/threads.hpp"

namespace mlopt {

/// Writes the first column that has each row's highest value.
inline void find_highest(const double* values, Index rows, Index columns, Index* best) {
  parallel_ranges(rows, 2 * columns, [=](Index first, Index end) {
    for (Index row = first; row < end; ++row) {
      const double* scores = values + (row * columns);
      double top = scores[0];
      Index found = 0;
      for (Index column = 1; column < columns; ++column) {
        found += static_cast<Index>(scores[column] > top) * (column - found);
        top = std::max(top, scores[column]);
      }
      best[row] = found;
    }
  });
}

}  // namespace mlopt
