// The local descent of refinement: faster than Lloyd's algorithm, and it ends lower.
#pragma once

#include <algorithm>
#include <limits>

#include "cluster/passes.hpp"

namespace mlopt {

/// Work that may still be done, in the units of `pass_work`.
struct Budget {
  double left = 0;

  static Budget unlimited() { return {1e12}; }

  /// Sets a share of what is left aside. Hand back what remains of it with `left += part.left`.
  Budget take(double share) {
    const Budget part{share * std::max(left, 0.0)};
    left -= part.left;
    return part;
  }
};

struct DescentOptions {
  Index max_iter = 300;
  /// Stop when a step gains no more than this.
  double tolerance = 0;
  /// Or no more than this share of all that the descent has gained.
  double relative_tolerance = 0;
  /// Give up when this inertia is out of reach at the present rate of descent.
  double goal = std::numeric_limits<double>::infinity();
};

/// Descends from `centres` until a stopping rule holds or the budget is spent. Small clusters
/// descend by single-row moves; large ones, which no single row can shift, by Lloyd steps with
/// momentum.
Summary descend(Passes& passes, Matrix centres, const DescentOptions& options, Budget& budget);

}  // namespace mlopt
