// What every solver does before its first step.
#pragma once

#include "constrained/problem.hpp"

namespace mlopt::smooth {

/// The given scales, or else 1. Narrower bounds shorten that, and it is lengthened where float64
/// has too few numbers in it.
Values first_scales(const Problem& problem, const Values& x, const Values& given);

/// Shortens and lengthens the scales of variables that several constraints show to be in very
/// different units from the rest.
Values balanced_scales(const Problem& problem, const Point& point, Values scales);

/// The point in the bounds nearest to x, with its derivatives. A root or a logarithm has no
/// derivative on its bound, so it may have to leave that, by `inset` times the scales. Throws
/// `std::invalid_argument` with `complaint` if something is not finite even then.
Point starting_point(Problem& problem, const Values& x, const Values& scales, double inset,
                     const char* complaint);

}  // namespace mlopt::smooth
