// The rounding noise in a function's values, measured from a table of differences.
#pragma once

#include "constrained/function.hpp"

namespace mlopt::smooth {

/// For each of a function's values near x, the standard deviation of its noise, or 0 if none shows.
///
/// Along a line of equally spaced points, the k-th differences of a smooth function vanish as k
/// grows, while those of noise have variance (2k)! / k!^2 times its own. Moré and Wild, "Estimating
/// computational noise", SIAM J. Sci. Comput. 33 (2011).
Values measure_noise(const Function& function, const Values& x, const Values& values,
                     const Box& bounds, const Values& lengths);

}  // namespace mlopt::smooth
