// Quasi-Newton descent on a function that can only be evaluated, by the SQP method's steps.
#pragma once

#include "search/function_landscape.hpp"

namespace mlopt {

/// Leaves the landscape's walker on the best point. It gives up once it clearly cannot get below
/// `rival`, or is about to arrive there. Returns whether the curvature has shown the point to be a
/// smooth minimum.
bool descend_smoothly(FunctionLandscape& landscape,
                      const Location& rival = {.x = {}, .value = HUGE_VAL});

}  // namespace mlopt
