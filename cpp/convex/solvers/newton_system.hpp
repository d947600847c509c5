// Finds Newton's steps: by factorisation where that is affordable, and otherwise by iteration.
//
//                  Factorised                         Iterated
//   no lasso       Cholesky, reused with secants      conjugate gradients
//   lasso          active sets, on a working set      coordinate descent, on a working set
//
// Iteration gives way to factorisation once a step has cost as much.
#pragma once

#include <string>
#include <vector>

#include "convex/solvers/costs.hpp"
#include "convex/solvers/lasso_step.hpp"
#include "core/secants.hpp"

namespace mlopt {

/// A point that the passes have just evaluated.
struct Iterate {
  ModelPoint point;
  LossTotals totals;
  /// Of the smoothed loss and the ridge.
  Values gradient;
  /// With the smoothed loss.
  double objective = 0;
};

struct Step {
  Values direction;
  /// Minus the objective's slope along it. With no lasso, that is the squared Newton decrement.
  double promise = 0;
  /// The part of the slope that has been left out of that, as mere rounding.
  double doubt = 0;
  /// Whether it comes from the Hessian at this very point.
  bool fresh = true;
};

class NewtonSystem {
 public:
  NewtonSystem(const Objective& objective, const DataShape& shape);

  /// An iterated step has a relative error of about `accuracy`.
  Step solve(ConvexPasses& passes, const Iterate& here, double accuracy);

  /// A step that was taken, and the change that it made to the gradient.
  void learn(const Values& step, const Values& change);
  /// The next step will be fresh.
  void forget() { hessian_ = {}; }
  /// How far the line search went along a fresh step. One far from 1 shows a poor Hessian: thinned
  /// of some rare row, or spoiled by rounding. Later steps then take more care.
  void judge(double length) {
    if (length < 0.7) rows_per_coefficient_ *= 8;
    misled_ = misled_ || length < 0.5 || length > 2;
  }
  /// Iterated steps have been too slow, or too rough to gain anything.
  void prefer_factorisation() { must_factorise_ = true; }
  /// Goes on with the factorisation that a sample of the rows has left.
  void inherit(NewtonSystem&& sample);

  [[nodiscard]] const char* method() const;

 private:
  [[nodiscard]] std::vector<Index> working_set(const Iterate& here) const;
  [[nodiscard]] StepProblem restricted(const Iterate& here) const;
  [[nodiscard]] Step widened(const Iterate& here, const Values& part) const;
  [[nodiscard]] double thinning(const Iterate& here) const;
  [[nodiscard]] bool still_serves(const Step& step, double curved_share) const;
  void measure_hessian(ConvexPasses& passes, const Iterate& here);
  [[nodiscard]] Step factorised_step(const Iterate& here) const;
  Step refined(Step step, ConvexPasses& passes, const Iterate& here) const;
  IteratedStep iterated_step(ConvexPasses& passes, const Iterate& here, double accuracy,
                             Index max_passes) const;
  IteratedStep conjugate_gradient_step(ConvexPasses& passes, const Iterate& here, double accuracy,
                                       Index max_passes) const;

  const Objective& objective_;
  Index columns_;
  Costs costs_;
  bool must_factorise_ = false;
  bool misled_ = false;
  bool factorised_ = true;
  /// The working set, with the intercept's column, and its positions in a model.
  std::vector<Index> chosen_;
  std::vector<Index> positions_;
  /// On those, with the ridge. It has no rows if none is known.
  Matrix hessian_;
  Cholesky factor_;
  Secants secants_{12};
  /// How many a thinned Hessian is to have.
  double rows_per_coefficient_ = 60;
  double last_promise_ = HUGE_VAL;
};

}  // namespace mlopt
