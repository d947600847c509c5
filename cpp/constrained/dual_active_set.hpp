// Goldfarb and Idnani's dual method for a dense subproblem, with capped multipliers.
#pragma once

#include "constrained/working_set.hpp"

namespace mlopt::smooth {

/// `basis` holds vectors that are orthonormal under B. `guess` may be empty.
Step solve_by_dual_active_set(const Subproblem& subproblem, Matrix basis, const States& guess);

}  // namespace mlopt::smooth
