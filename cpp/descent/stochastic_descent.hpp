// Epochs of stochastic gradient descent on one or more planes, and when to stop them.
#pragma once

#include <functional>

#include "core/matrix.hpp"
#include "core/progress.hpp"
#include "descent/patience.hpp"
#include "descent/plane_passes.hpp"

namespace mlopt {

struct StochasticOptions {
  EpochOptions epoch;
  Index max_epochs = 1;
  Patience patience;
  /// If set, the score of these planes on held-out rows decides when to stop.
  std::function<double(const std::vector<Values>&)> validate;
};

struct StochasticReport {
  std::vector<Values> planes;
  /// Both are summed over the planes. The gap estimates how far the objective is above its least.
  double objective = 0;
  double gap = 0;
  Status status = Status::converged;
};

/// The learners are left ready to go on.
StochasticReport descend_stochastically(const PlaneProblem& problem, PlanePasses& passes,
                                        std::vector<Learner>& learners,
                                        const StochasticOptions& options, Random random,
                                        Progress& progress);

}  // namespace mlopt
