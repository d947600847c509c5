// Epochs of stochastic gradient descent on one or more problems, and when to stop them.
#pragma once

#include <functional>

#include "convex/stochastic_passes.hpp"
#include "core/matrix.hpp"
#include "core/patience.hpp"
#include "core/progress.hpp"

namespace mlopt {

/// What one call hands on to the next, in the user's units. There is a row or a value for each
/// problem. `Learner` explains them.
struct StochasticState {
  Matrix iterates;
  Matrix averages;
  Values curvatures;
  Values ages;
  Values typical_losses;
  double steps = 0;
};

/// The columns of all the rows so far, which may be more than those at hand.
struct StreamColumns {
  ColumnMoments moments;
  /// Empty, or for each column the chance that a call has it. That is given as 0 for the frequent
  /// columns, which all calls have, and which alone are averaged.
  Values presence;
  /// A first guess at the loss's second derivative.
  double curvature = 1;
  /// For each problem, the mean weight that its class weight gives the rows.
  Values mean_weights;

  /// A call that has a column also pays its penalty for the calls that lack it.
  [[nodiscard]] double calls_for_each(Index column) const {
    return presence.empty() || presence[column] == 0 ? 1 : 1 / presence[column];
  }
};

struct StochasticOptions {
  EpochOptions epoch;
  /// A named schedule's first step size, or the optimal schedule's alpha.
  double rate = 0;
  Index max_epochs = 1;
  Patience patience;
  std::uint64_t seed = 0;
};

struct StochasticReport {
  StochasticState state;
  /// The answer: the averages or, to keep an L1 penalty's zeros, the iterates.
  Matrix models;
  /// What a named schedule's penalty has multiplied a coefficient by, in a column with no entries.
  double decay = 1;
  /// Of the start's intercept alone.
  double baseline = 0;
  /// Converged means only that the epochs have stopped improving.
  Status status = Status::converged;
  /// From each row's loss just before its step.
  Values history;
};

/// The score of these models on held-out rows.
using Validation = std::function<double(const Matrix&)>;

/// The objectives differ only in their classes. `validate`, if set, decides when to stop.
StochasticReport descend_stochastically(const Examples& examples,
                                        const std::vector<Objective>& objectives,
                                        const StreamColumns& columns, const StochasticState& start,
                                        const StochasticOptions& options,
                                        const Validation& validate, Progress progress);

/// Writes the coefficients times a factor, and returns the penalty on them, in one pass. It is all
/// that a call on a few sparse rows spends on the columns that they lack.
double scale_coefficients(const double* source, Index count, double factor, Penalty penalty,
                          double* target);

}  // namespace mlopt
