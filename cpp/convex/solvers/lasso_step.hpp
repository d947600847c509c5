// The step of proximal Newton (Lee, Sun and Saunders, 2014): the d that minimises
//
//   g . d + d' H d / 2 + lasso |w + d|.
//
// The ridge's part is in g. A coefficient that the step takes to 0 gets exactly -w.
#pragma once

#include <utility>
#include <vector>

#include "convex/passes.hpp"
#include "core/cholesky.hpp"

namespace mlopt {

/// On a working set of columns. Its vectors have those for each output in turn.
struct StepProblem {
  Values gradient;
  Values coefficients;
  /// An intercept has none.
  std::vector<Penalty> penalties;
};

/// How far a step can go along a direction, up to `length` of either sign, before a coefficient
/// with a lasso reaches 0. Also which one that is, or -1.
std::pair<double, Index> first_zero(const StepProblem& problem, const Values& step,
                                    const Values& direction, double length);

/// The factor of a symmetric matrix on some of its rows and columns. Rounding can leave a Hessian
/// indefinite, so its diagonal is raised a little, and more until that is cured.
Cholesky definite_factor(const Matrix& matrix, const std::vector<Index>& chosen);

/// From the whole of H, with the ridge. Coordinate descent finds the signs, and factorisation then
/// solves on them, so that correlated columns do not slow it.
Values lasso_step(const StepProblem& problem, const Matrix& hessian);

struct IteratedStep {
  Values step;
  bool converged = false;
};

/// By coordinate descent on the rows' values, until a sweep gains only `accuracy` squared of what
/// all have. `least_diagonal` stands in for a smaller entry on the diagonal of H.
IteratedStep lasso_step(const StepProblem& problem, const std::vector<ColumnBlock>& blocks,
                        const Values& least_diagonal, double accuracy, Index max_sweeps);

}  // namespace mlopt
