// Descent along one coordinate at a time.
#pragma once

#include <limits>

#include "search/landscape.hpp"

namespace mlopt {

struct CoordinateOptions {
  /// The fixed increment, or 0 for line searches.
  double step = 0;
  Index max_evaluations = std::numeric_limits<Index>::max();
};

/// Cycles until neither the coordinates nor some other directions bring anything. Returns the best
/// point, which rounding may leave behind the landscape's walker.
Location descend_coordinates(Landscape& landscape, CoordinateOptions options, Random& random);

}  // namespace mlopt
