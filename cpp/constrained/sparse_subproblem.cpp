#include "constrained/sparse_subproblem.hpp"

#include <optional>

#include "constrained/interior_point.hpp"

namespace mlopt::smooth {
namespace {

/// The minimum on the working set, with the broken rows pulling by their multipliers.
bool minimise_on_states(const Subproblem& qp, KktSystem& system, int refinements, Step& step) {
  Values force = scaled(qp.gradient, -1);
  Values gaps(qp.constraints());
  for (Index j = 0; j < qp.constraints(); ++j) {
    if (at_limit(step.states[j])) gaps[j] = limit_of(qp.limits, j, step.states[j]);
    if (step.states[j] != State::broken) continue;
    step.multipliers[j] = std::copysign(qp.caps[j], step.multipliers[j]);
    qp.add_normal(force, step.multipliers[j], j);
  }
  if (!system.factorise(holding(step.states))) return false;
  KktSystem::Solution found = system.solve(force, gaps, refinements);
  step.d = std::move(found.d);
  for (Index j = 0; j < qp.constraints(); ++j) {
    if (step.states[j] != State::broken) step.multipliers[j] = found.multipliers[j];
  }
  return all_finite(step.d);
}

/// What a constraint's state should be, given its value and its multiplier.
State corrected_state(const Subproblem& qp, const Step& step, Index j) {
  const State state = step.states[j];
  const double multiplier = step.multipliers[j];
  const double value = qp.change(j, step.d);
  const double tolerance = qp.tolerances[j] + (1e-9 * qp.gross_change(j, step.d));
  if (state == State::inactive) {
    if (qp.limits.violation(j, value) <= tolerance) return state;
    return value < qp.limits.lower[j] ? State::at_lower : State::at_upper;
  }
  const State pushed = multiplier >= 0 ? State::at_lower : State::at_upper;
  if (state == State::broken) {
    const double overshoot = (value - limit_of(qp.limits, j, pushed)) * (multiplier > 0 ? 1 : -1);
    return overshoot > tolerance ? pushed : state;
  }
  if (pushed != state && multiplier != 0 && !qp.is_equality(j)) return State::inactive;
  return std::abs(multiplier) > qp.caps[j] ? State::broken : state;
}

/// Gives up when the number of corrections stops falling.
std::optional<Step> solve_by_active_sets(const Subproblem& qp, KktSystem& system, Step step) {
  Index fewest = std::numeric_limits<Index>::max();
  // While many guesses are still wrong, a solution without refinement tells which.
  bool rough = false;
  for (int setbacks = 0; setbacks < 3 && minimise_on_states(qp, system, rough ? 0 : 6, step);) {
    States states = step.states;
    Index corrections = 0;
    for (Index j = 0; j < qp.constraints(); ++j) {
      states[j] = corrected_state(qp, step, j);
      corrections += static_cast<Index>(states[j] != step.states[j]);
    }
    if (corrections == 0 && !rough) return step;
    rough = corrections > 2;
    if (corrections == 0) continue;
    setbacks += static_cast<int>(corrections >= fewest);
    fewest = std::min(fewest, corrections);
    step.states = std::move(states);
  }
  return std::nullopt;
}

}  // namespace

Values holding(const States& states) {
  Values compliances;
  for (const State state : states) compliances.push_back(at_limit(state) ? 0 : HUGE_VAL);
  return compliances;
}

Step solve_sparse(const Subproblem& subproblem, KktSystem& system, const States& guess) {
  system.prepare(subproblem);
  const auto starting_from = [&](Step step) {
    step.multipliers.resize(subproblem.constraints());
    step.states.resize(subproblem.constraints());
    for (Index j = 0; j < subproblem.constraints(); ++j) {
      State& state = step.states[j];
      if (state == State::broken && step.multipliers[j] != 0) continue;
      if (!at_limit(state) || !std::isfinite(limit_of(subproblem.limits, j, state)))
        state = subproblem.is_equality(j) ? State::at_lower : State::inactive;
    }
    return solve_by_active_sets(subproblem, system, std::move(step));
  };
  std::optional<Step> step = starting_from({.d = {}, .multipliers = {}, .states = guess});
  if (!step) {
    const Step interior = solve_by_interior_point(subproblem, system);
    step = starting_from(interior).value_or(interior);
  }
  step->curvature = std::abs(inner(step->d, system.hessian().times(step->d)));
  return std::move(*step);
}

}  // namespace mlopt::smooth
