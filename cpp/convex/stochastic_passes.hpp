// What stochastic gradient descent may ask of the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "convex/problem.hpp"
#include "core/random.hpp"

namespace mlopt {

/// Minimise, for each plane v, the weighted mean loss plus sum(ridge v^2 / 2 + lasso |v|).
struct StochasticProblem {
  Table table;
  Weights weights;
  /// What turns the weights into ones of mean 1.
  double weight_factor = 1;
  /// Numbers, or class numbers.
  const double* targets = nullptr;
  /// For each plane, the class whose target is 1 while the others' is -1. Empty for numbers.
  Values classes;
  /// For each plane, a factor on the weights of its own class's rows, and the mean weight that
  /// results. Neither affects the other planes.
  Values class_weights;
  Values mean_weights;
  Layout layout;
  Loss loss;
  /// Named schedules take the intercept apart, so their layout's constant is 0 either way.
  bool intercept = true;
  /// In the packed order, as are the packed columns' means and variances.
  Values ridge;
  Values lasso;
  Values means;
  Values variances;
};

enum class Schedule : std::uint8_t {
  /// Implicit steps that correct each row's remembered slope: Point-SAGA.
  variance_reduced,
  /// Implicit steps with no memory, for rows that will not come again.
  streaming,
  constant,
  optimal,
  inverse_scaling,
  adaptive,
  passive_aggressive_1,
  passive_aggressive_2,
};

struct Learner {
  Values plane;
  Values average;
  /// Rows seen, in all calls.
  double steps = 0;
  /// How many of those a stream still trusts: all of them, unless it has drifted.
  double age = 0;
  /// Of a stream's recent rows, or 0 while unknown.
  double typical_loss = 0;
  /// The loss's typical second derivative, or 0 while unknown.
  double curvature = 0;
  /// The step size, a named schedule's first one, or the optimal schedule's alpha.
  double rate = 0;
  /// A named schedule's L1 penalty: what any coordinate could have paid, and what each has.
  double owed = 0;
  Values paid;
  /// The product of a named schedule's L2 decays.
  double decay = 1;
  bool active = true;
};

struct EpochOptions {
  Schedule schedule = Schedule::variance_reduced;
  bool shuffle = true;
  double power = 0;
  /// A named schedule averages from this step on, if it is positive.
  double average_from = 0;

  [[nodiscard]] bool named() const { return schedule > Schedule::streaming; }
};

/// Weighted means over the rows.
struct MeanLoss {
  double loss = 0;
  double squared_slope = 0;
};

class StochasticPasses {
 public:
  virtual ~StochasticPasses() = default;

  /// Takes each active learner through the rows once. The losses are from each row just before its
  /// step.
  virtual std::vector<MeanLoss> epoch(std::vector<Learner>& learners, const EpochOptions& options,
                                      Random& random) = 0;
  /// Of a plane that predicts one value everywhere. It reads only the targets.
  [[nodiscard]] virtual MeanLoss evaluate_constant(Index plane, double prediction) const = 0;
};

/// Between the step that one row can bear, and the least that crosses the distance in these rows.
inline double implicit_rate(double curvature, double rows, double squared_length) {
  return 1 / (curvature * std::sqrt(rows * squared_length));
}

inline double mean_squared_length(const StochasticProblem& problem) {
  return std::max(std::reduce(problem.variances.begin(), problem.variances.end()) +
                      inner(problem.means, problem.means),
                  1e-12);
}

}  // namespace mlopt
