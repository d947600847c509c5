// Linear support vector regression, by Newton's method on the augmented Lagrangian.
#pragma once

#include "svm/tube_passes.hpp"

namespace mlopt {

/// The report's plane is in the layout's order, and its gap is a true bound.
SupportReport solve_tube(const TubeProblem& problem, TubePasses& passes, Progress& progress);

}  // namespace mlopt
