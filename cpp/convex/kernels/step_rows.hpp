// Packed rows with what a plane's learner needs of each.
#pragma once

#include "convex/stochastic_passes.hpp"
#include "design/kernels/scaled_rows.hpp"

MLOPT_KERNELS_BEGIN

struct StepRows {
  ScaledRows<double> rows;
  /// These have a vector of padding.
  Values targets;
  Values weights;
  Values squared_lengths;

  void reserve(Index capacity, const Layout& layout) {
    rows.reserve(capacity, layout.head_width);
    for (Values* values : {&targets, &weights, &squared_lengths}) values->resize(capacity + 8);
  }

  /// Follows a load of `rows`.
  void complete(const StochasticProblem& problem, bool with_lengths) {
    for (Index slot = 0; slot < rows.size(); ++slot) {
      targets[slot] = problem.targets[rows.number(slot)];
      weights[slot] = problem.weights[rows.number(slot)] * problem.weight_factor;
      if (!with_lengths) continue;
      squared_lengths[slot] = squared_norm(rows.head(slot), problem.layout.head_width);
      if (problem.layout.has_tail()) squared_lengths[slot] += rows.tail(slot).squared_norm();
    }
  }

  template <int Rows>
  [[nodiscard]] MLOPT_INLINE Doubles weights_at(Index slot) const {
    return Rows == 1 ? Doubles{weights[slot]} : load(weights.data() + slot);
  }
};

MLOPT_INLINE Doubles plane_targets(const StochasticProblem& problem, Index plane, Doubles targets) {
  if (problem.classes.empty()) return targets;
  return targets == problem.classes[plane] ? broadcast(1.0) : broadcast(-1.0);
}

/// The rows' weights in one plane's objective.
MLOPT_INLINE Doubles plane_weights(const StochasticProblem& problem, Index plane, Doubles targets,
                                   Doubles weights) {
  const double factor = problem.class_weights[plane];
  if (factor == 1 || problem.classes.empty()) return weights;
  return targets == problem.classes[plane] ? weights * factor : weights;
}

/// The values of some slots' rows, from an array with one for each row of the table.
template <int Rows>
MLOPT_INLINE Doubles values_at(const double* values, const ScaledRows<double>& rows, Index slot) {
  Doubles result{};
  MLOPT_UNROLL
  for (Index i = 0; i < Rows; ++i) result[i] = values[rows.number(slot + i)];
  return result;
}

MLOPT_KERNELS_END
