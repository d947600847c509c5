// A primal-dual interior-point method for a large subproblem.
#pragma once

#include "constrained/kkt_system.hpp"

namespace mlopt::smooth {

/// Needs no guess, and takes about the same number of factorisations however many constraints are
/// active. `system` must be prepared for the subproblem. Mehrotra's predictor and corrector:
/// Nocedal and Wright, Numerical Optimization, section 16.6.
Step solve_by_interior_point(const Subproblem& subproblem, KktSystem& system);

}  // namespace mlopt::smooth
