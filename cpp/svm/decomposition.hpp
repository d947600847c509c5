// Kernel support vector regression, by optimising one working set of rows after another.
#pragma once

#include "svm/kernel_passes.hpp"
#include "svm/report.hpp"

namespace mlopt {

/// It ends when the duality gap is within the tolerance, and no pair of rows violates the
/// optimality conditions by more than `violation`. Both are judged in float64 on all the rows.
SupportReport solve_by_decomposition(const SupportProblem& problem, double violation,
                                     KernelPasses& passes, Progress& progress);

}  // namespace mlopt
