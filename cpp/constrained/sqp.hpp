// Sequential quadratic programming.
#pragma once

#include "constrained/report.hpp"

namespace mlopt::smooth {

/// Throws `std::invalid_argument` if the functions are not finite at or beside the start.
Report minimise(Problem& problem, const Values& start, const Options& options);

}  // namespace mlopt::smooth
