#include "constrained/certificate.hpp"

namespace mlopt::smooth {
namespace {

/// With 0 / 0 as 0.
double share_of(double amount, double unit) { return amount <= 0 ? 0 : amount / unit; }

double relative_distance(const Subproblem& subproblem, const Units& units, Index j, double gap) {
  return share_of(gap - subproblem.tolerances[j], subproblem.gross_change(j, units.lengths));
}

/// Dependent constraints leave a choice of multipliers. This gives those of least norm, for rows of
/// unit length, if their signs are right. It is Craig's method: conjugate gradients on N N' z = r,
/// where r is the multipliers' total force and they become N'z.
Values shared_multipliers(const Subproblem& subproblem, const Step& step, const Units& units,
                          const States& active) {
  const Index variables = subproblem.variables();
  Values squares = units.lengths;
  for (double& square : squares) square *= square;
  const auto weighted = [&](Values force) {
    for (Index i = 0; i < variables; ++i) force[i] *= squares[i];
    return force;
  };
  Values residual(variables);
  for (Index j = 0; j < subproblem.constraints(); ++j)
    subproblem.add_normal(residual, step.multipliers[j], j);
  Values shared(subproblem.constraints());
  Values direction = weighted(residual);
  double size = inner(residual, direction);
  const double enough = 1e-24 * size;
  for (Index round = 0; round < std::min<Index>(2 * variables, 200) && size > enough; ++round) {
    Values change(shared.size());
    Values force(variables);
    for (Index j = 0; j < subproblem.constraints(); ++j) {
      const double unit = subproblem.gross_change(j, units.lengths);
      if (!at_limit(active[j]) || unit == 0) continue;
      change[j] = subproblem.change(j, direction) / (unit * unit);
      subproblem.add_normal(force, change[j], j);
    }
    const double length = size / inner(force, direction);
    add_multiple(shared, length, change);
    add_multiple(residual, -length, force);
    const double next = inner(residual, weighted(residual));
    direction = moved(weighted(residual), next / size, direction);
    size = next;
  }
  for (Index j = 0; j < subproblem.constraints(); ++j) {
    const double sign = active[j] == State::at_lower ? 1 : -1;
    if (!subproblem.is_equality(j) && sign * shared[j] < 0) return step.multipliers;
  }
  return size <= enough ? shared : step.multipliers;
}

/// The constraints that are within `tol` of a limit or beyond it.
States active_states(const Subproblem& subproblem, const Units& units, double tol) {
  States states(subproblem.constraints());
  for (Index j = 0; j < subproblem.constraints(); ++j) {
    const double above = -subproblem.limits.lower[j];
    const double below = subproblem.limits.upper[j];
    if (relative_distance(subproblem, units, j, std::min(above, below)) <= tol)
      states[j] = above <= below ? State::at_lower : State::at_upper;
  }
  return states;
}

/// The step if the constraints in `states` had their limits where the point is.
Step step_from_limits(const Planner& planner, const States& states, bool may_leave) {
  Subproblem changed = planner.subproblem();
  Box& limits = changed.limits;
  for (Index j = 0; j < changed.constraints(); ++j) {
    const bool both = at_limit(states[j]) && (!may_leave || changed.is_equality(j));
    if (both || states[j] == State::at_lower || limits.lower[j] > 0) limits.lower[j] = 0;
    if (both || states[j] == State::at_upper || limits.upper[j] < 0) limits.upper[j] = 0;
  }
  return planner.model().solve(changed, states);
}

}  // namespace

double infeasibility(const Subproblem& subproblem, const Units& units) {
  double worst = 0;
  for (Index j = 0; j < subproblem.constraints(); ++j) {
    const double violation = subproblem.limits.violation(j, 0);
    if (violation > 0) worst = std::max(worst, relative_distance(subproblem, units, j, violation));
  }
  return worst;
}

double Gain::relative_to(double unit) const {
  return std::max(std::sqrt(share_of(along, unit)), share_of(across, unit));
}

Gain gain_of(const Subproblem& subproblem, const Step& step) {
  if (!all_finite(step.d)) return {.along = HUGE_VAL};
  Gain gain{.along = step.curvature};
  for (Index j = 0; j < subproblem.constraints(); ++j) {
    if (step.multipliers[j] == 0) continue;
    const double move = std::abs(subproblem.change(j, step.d)) - subproblem.tolerances[j];
    gain.across += std::abs(step.multipliers[j]) * std::max(move, 0.0);
  }
  return gain;
}

double relative_move(const Step& step, const Point& point, const Values& lengths) {
  if (!all_finite(step.d)) return HUGE_VAL;
  double largest = 0;
  for (Index i = 0; i < std::ssize(lengths); ++i) {
    const double move = std::abs(step.d[i]) - (rounding * std::abs(point.x[i]));
    largest = std::max(largest, share_of(move, lengths[i]));
  }
  return largest;
}

double hidden_gain(const Point& point, const Step& step) {
  double noise = point.noise[0];
  for (Index row = 1; row < std::ssize(point.noise); ++row)
    noise += std::abs(step.multipliers[row]) * point.noise[row];
  return 10 * noise;
}

Certificate certify(const Planner& planner, const Units& units, double tol,
                    const std::function<double(const Step&)>& size_of) {
  const Subproblem& subproblem = planner.subproblem();
  const Step& step = planner.step();
  const Gain gain = gain_of(subproblem, step);
  const double size = size_of(step);
  Certificate found{.multipliers = step.multipliers,
                    .active = {},
                    .conflicting = {},
                    .feasibility = infeasibility(subproblem, units),
                    .predicted_decrease = (gain.along / 2) + gain.across};

  States active = active_states(subproblem, units, tol);
  States touched = active;
  const Values forces = step.forces(subproblem, units.lengths);
  for (Index j = 0; j < subproblem.constraints(); ++j) {
    if (at_limit(step.states[j])) touched[j] = step.states[j];
  }
  if (size <= tol) active = touched;
  if (size <= tol && active != step.states && !step.elastic())
    found.multipliers = shared_multipliers(subproblem, step, units, active);
  const double largest_force = std::ranges::max(forces);
  for (Index j = 0; j < subproblem.constraints(); ++j) {
    found.active.push_back(at_limit(active[j]));
    found.conflicting.push_back(step.states[j] == State::broken ||
                                forces[j] > 1e-4 * largest_force);
  }

  if (size <= tol) {
    found.stationarity = size;
    found.multiplier_signs = found.complementarity = 0;
    return found;
  }
  const double along = std::min(size, size_of(step_from_limits(planner, touched, false)));
  const double leaving =
      touched == step.states ? along : size_of(step_from_limits(planner, touched, true));
  found.stationarity = along;
  found.multiplier_signs = leaving > 2 * along ? std::min(size, leaving) : 0;
  found.complementarity = 0;
  // The largest of the three is the size of the whole step, unless a violation explains that.
  if (found.feasibility <= tol) {
    if (size > 2 * leaving) {
      found.complementarity = size;
    } else {
      (leaving > 2 * along ? found.multiplier_signs : found.stationarity) = size;
    }
  }
  return found;
}

}  // namespace mlopt::smooth
