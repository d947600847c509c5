// The local descent of refinement: faster than Lloyd's algorithm, and it ends lower.
#pragma once

#include <limits>

#include "cluster/work.hpp"

namespace mlopt {

struct DescentOptions {
  Index max_iter = 300;
  /// Whether the first centres are far from those of the last pass.
  bool jump = true;
  /// Stop when a step gains no more than this.
  double tolerance = 0;
  /// Or no more than this share of all that the descent has gained.
  double relative_tolerance = 0;
  /// Give up when this inertia is out of reach at the present rate of descent.
  double goal = std::numeric_limits<double>::infinity();
};

/// Descends from `centres` until a stopping rule holds or the budget is spent. Small clusters
/// descend by single-row moves; large ones, which no single row can shift, by Lloyd steps with
/// momentum. The summary is valid until the next pass.
const Summary& descend(Passes& passes, Matrix centres, const DescentOptions& options,
                       Budget& budget);

}  // namespace mlopt
