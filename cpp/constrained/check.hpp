// The verdict on a point from any solver.
#pragma once

#include "constrained/report.hpp"

namespace mlopt::smooth {

/// The point passes if its Newton step is within the tolerance, in units surveyed around it, and no
/// negative curvature leads away. `x` may lie outside the bounds, where nothing is evaluated.
/// Throws `std::invalid_argument` if the functions are not finite there.
Report check_point(Problem& problem, const Values& x, const Options& options);

}  // namespace mlopt::smooth
