// Solves a large subproblem, from a guess at its working set where that is good.
#pragma once

#include "constrained/kkt_system.hpp"

namespace mlopt::smooth {

/// The compliances that hold the constraints which are at a limit, and leave out the others.
Values holding(const States& states);

/// First tries the primal-dual active-set method, which corrects every wrong guess at once and so
/// usually needs a few factorisations: Hintermüller, Ito and Kunisch, SIAM J. Optim. 13 (2002). It
/// can cycle, and then the interior-point method finds the working set.
Step solve_sparse(const Subproblem& subproblem, KktSystem& system, const States& guess);

}  // namespace mlopt::smooth
