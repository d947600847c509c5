// scikit-learn's rule for ending a run of epochs.
#pragma once

#include <algorithm>
#include <limits>

#include "core/table.hpp"

namespace mlopt {

struct Patience {
  /// Negative for no limit.
  double tolerance = 0;
  Index epochs = 0;
  double best = std::numeric_limits<double>::infinity();
  Index waited = 0;

  /// Takes an epoch's value, and returns whether `epochs` in a row have not beaten the best by
  /// the tolerance.
  bool runs_out(double value) {
    waited = tolerance >= 0 && value > best - tolerance ? waited + 1 : 0;
    best = std::min(best, value);
    return waited >= epochs;
  }
};

}  // namespace mlopt
