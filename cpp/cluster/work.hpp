// How refinement counts its work.
//
// The unit is a full pass, which measures every row against every centre. Counts depend on the
// shape and the labels alone, so that the layout of the data, the processor and the clock have no
// say in a result.
#pragma once

#include <algorithm>

#include "cluster/passes.hpp"

namespace mlopt {

/// Roughly what a full pass costs for each row.
inline double search_cycles(const Passes& passes, Index clusters) {
  return 16 + (static_cast<double>((clusters + 4) * (passes.columns() + 16)) / 24);
}

/// A pass that moves few rows skips most distances, unless the centres have `jumped`. Each move
/// then updates two sums.
inline double pass_work(const Passes& passes, const Summary& summary, bool jumped) {
  const double moved = static_cast<double>(summary.moved) / static_cast<double>(passes.rows());
  const double move_cycles = 30 + (1.5 * static_cast<double>(passes.columns()));
  return (jumped ? 1 : std::min(1.0, 0.1 + (20 * moved))) +
         (moved * move_cycles / search_cycles(passes, summary.means.rows()));
}

/// Work that may still be done.
struct Budget {
  double left = 0;

  static Budget unlimited() { return {1e12}; }

  /// Sets a share of what is left aside.
  Budget take(double share) {
    const Budget part{share * std::max(left, 0.0)};
    left -= part.left;
    return part;
  }
};

}  // namespace mlopt
