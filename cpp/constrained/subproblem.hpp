// The quadratic subproblem of one iteration, and its solution.
#pragma once

#include <cstdint>

#include "constrained/function.hpp"

namespace mlopt::smooth {

/// Minimise g'd + d'Bd / 2 + sum(cap * violation), for linear rows J d and with bounds on d.
///
/// The rows are elastic: one may be broken at the price of its cap for each unit, which is the same
/// as limiting the size of its multiplier to the cap. So every subproblem has a solution.
struct Subproblem {
  const SparseRows* normals;
  Values gradient;
  /// These have an entry for each row and then each bound. A bound's cap is infinite.
  Box limits;
  Values caps;
  /// A violation of this size is rounding.
  Values tolerances;

  [[nodiscard]] Index rows() const { return normals->rows(); }
  [[nodiscard]] Index variables() const { return std::ssize(gradient); }
  [[nodiscard]] Index constraints() const { return rows() + variables(); }
  [[nodiscard]] bool is_equality(Index j) const { return limits.lower[j] == limits.upper[j]; }
  /// How far a step moves a row or a variable.
  [[nodiscard]] double change(Index j, const Values& step) const {
    return j < rows() ? normals->inner(j, step) : step[j - rows()];
  }
  /// The sum of the sizes of that change's terms.
  [[nodiscard]] double gross_change(Index j, const Values& step) const {
    return j < rows() ? normals->inner_of_sizes(j, step) : std::abs(step[j - rows()]);
  }
  void add_normal(Values& target, double factor, Index j) const {
    if (j < rows()) {
      normals->add_multiple(target, factor, j);
    } else {
      target[j - rows()] += factor;
    }
  }
};

/// Those at a limit make up the working set. A broken row has its cap as its multiplier.
enum class State : std::uint8_t { inactive, at_lower, at_upper, broken };
using States = std::vector<State>;

inline bool at_limit(State state) { return state == State::at_lower || state == State::at_upper; }

inline double limit_of(const Box& limits, Index j, State state) {
  return state == State::at_lower ? limits.lower[j] : limits.upper[j];
}

/// g + B d = sum(multiplier * normal), so a multiplier is positive at a lower limit.
struct Step {
  Values d;
  Values multipliers;
  States states;
  /// d'Bd.
  double curvature = 0;

  [[nodiscard]] bool elastic() const { return std::ranges::count(states, State::broken) > 0; }

  /// What each constraint adds to the Lagrangian over the variables' lengths, or by its violation.
  [[nodiscard]] Values forces(const Subproblem& subproblem, const Values& lengths) const {
    Values sizes(multipliers.size());
    for (Index j = 0; j < std::ssize(sizes); ++j) {
      sizes[j] = std::abs(multipliers[j]) *
                 (subproblem.gross_change(j, lengths) + subproblem.limits.violation(j, 0));
    }
    return sizes;
  }

  /// The Lagrangian is the sum of the rows times these.
  [[nodiscard]] Values lagrangian_weights() const {
    Values weights(multipliers.begin(), multipliers.end() - std::ssize(d));
    rescale(weights, -1);
    weights[0] = 1;
    return weights;
  }
};

}  // namespace mlopt::smooth
