// Newton's method for any loss and penalty, until the duality gap proves the answer.
//
// A loss with corners, or with a curved part too narrow to see, is first made soft, and then
// sharpened step by step (Madsen and Nielsen's finite smoothing, 1993). The soft loss's slopes are
// a dual point for the true one, so the gap is always the true problem's.
#pragma once

#include "convex/gap.hpp"
#include "convex/solvers/newton_system.hpp"
#include "convex/solvers/run.hpp"

namespace mlopt {

/// Returns the point that it ends on. A start whose softness is 0 gets one from its residuals.
ModelPoint take_newton_steps(Run& run, ConvexPasses& passes, NewtonSystem& system,
                             ModelPoint start);

}  // namespace mlopt
