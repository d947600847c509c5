#include "constrained/planner.hpp"

#include <utility>

namespace mlopt::smooth {
namespace {

/// A multiplier below this share of the largest leaves its constraint free to be let go.
constexpr double firm_share = 1e-6;

double slope_over(const Point& point, Index row, const Values& scales) {
  const double gross = point.derivatives.inner_of_sizes(row, scales);
  if (!std::isnormal(gross)) return gross;
  double sum = 0;  // Of shares, whose squares cannot overflow.
  for (const auto [column, value] : point.derivatives[row])
    sum += std::pow(value * scales[column] / gross, 2);
  return gross * std::sqrt(sum);
}

}  // namespace

/// With Hessians, the dense model finds eigenvalues at every step. With differences, it pays for
/// itself by the steps that it saves.
bool suits_dense_model(const Problem& problem) {
  if (problem.has_some_hessian()) return problem.variables() <= 60;
  return problem.variables() <= (problem.has_jacobians() ? 200 : 400);
}

Planner::Planner(Problem& problem, const Point& point, Values scales, double penalty)
    : problem_(problem),
      model_(suits_dense_model(problem) ? dense_model() : sparse_model()),
      prices_(problem.rows()),
      least_penalty_(penalty),
      penalty_(penalty),
      approach_{.lower = Values(problem.variables(), 1), .upper = Values(problem.variables(), 1)} {
  restart(point, std::move(scales));
}

void Planner::restart(const Point& point, Values scales, double least_change) {
  scales_ = std::move(scales);
  const double slope = std::max(slope_over(point, 0, scales_), least_change);
  if (slope > 0) first_slope_ = slope;
  Values diagonal(scales_.size());
  for (Index i = 0; i < std::ssize(scales_); ++i)
    diagonal[i] = first_slope_ / (2 * scales_[i] * scales_[i]);
  model_->reset(diagonal);
  step_ = {};
}

Box Planner::limits_from(const Point& point) const {
  Box limits = problem_.limits();
  limits.lower.reserve(problem_.rows() + problem_.variables());
  limits.upper.reserve(problem_.rows() + problem_.variables());
  add_multiple(limits.lower, -1, point.values);
  add_multiple(limits.upper, -1, point.values);
  for (Index i = 0; i < problem_.variables(); ++i) {
    limits.lower.push_back(problem_.bounds().lower[i] - point.x[i]);
    limits.upper.push_back(problem_.bounds().upper[i] - point.x[i]);
  }
  return limits;
}

Box Planner::reachable_from(const Point& point) const {
  Box limits = limits_from(point);
  for (Index i = 0; i < problem_.variables(); ++i) {
    limits.lower[problem_.rows() + i] *= approach_.lower[i];
    limits.upper[problem_.rows() + i] *= approach_.upper[i];
  }
  return limits;
}

void Planner::set_prices(const Point& point) {
  const double slope = std::max(slope_over(point, 0, scales_), 1e-3 * first_slope_);
  for (Index row = 1; row < problem_.rows(); ++row) {
    const double violation = problem_.limits().violation(row, point.values[row]);
    const double unit = std::max(slope_over(point, row, scales_), 1e-3 * violation);
    if (unit > 0) prices_[row] = slope / unit;
  }
}

void Planner::plan(const Point& point) {
  linearise(point);
  solve();
}

void Planner::plan_with_hessians(const Point& point, const Units& units) {
  linearise(point);
  Curvature curvature = curvature_at(point, units, scales_);
  model_->follow_hessians(curvature, subproblem_, measured_);
  solve();
}

void Planner::linearise(const Point& point) {
  // While rows are being broken, the prices define the function that is minimised, so they stay.
  if (!step_.elastic()) {
    set_prices(point);
    penalty_ = std::max(least_penalty_, penalty_ / 10);
  }
  subproblem_.normals = &point.derivatives;
  subproblem_.gradient = point.gradient();
  subproblem_.limits = reachable_from(point);
  subproblem_.caps.assign(subproblem_.constraints(), HUGE_VAL);
  subproblem_.tolerances = scaled(point.noise, 4);
  subproblem_.tolerances.resize(subproblem_.constraints());
}

void Planner::solve_at_penalty() {
  for (Index row = 0; row < problem_.rows(); ++row)
    subproblem_.caps[row] = penalty_ * (prices_[row] > 0 ? prices_[row] : first_slope_);
  step_ = model_->solve(subproblem_, step_.states);
}

double Planner::priced_violation(const Values& step) const {
  double sum = 0;
  for (Index row = 1; row < problem_.rows(); ++row)
    sum += prices_[row] * subproblem_.limits.violation(row, subproblem_.change(row, step));
  return sum;
}

/// Raises the penalty for as long as that makes the step much more feasible. Byrd, Nocedal and
/// Waltz, "Steering exact penalty methods for nonlinear programming", Optim. Methods Softw. 23.
void Planner::solve() {
  solve_at_penalty();
  while (step_.elastic() && penalty_ < greatest_penalty) {
    const double before = priced_violation(Values(problem_.variables()));
    const double left = priced_violation(step_.d);
    Step milder = step_;
    penalty_ *= penalty_growth;
    solve_at_penalty();
    const double now_left = priced_violation(step_.d);
    if (2 * (before - left) < before - now_left || !step_.elastic()) continue;
    penalty_ /= penalty_growth;
    rescale(subproblem_.caps, 1 / penalty_growth);
    step_ = std::move(milder);
    break;
  }
}

bool Planner::gives_up_feasibility() const {
  return penalty_ >= greatest_penalty && step_.elastic() &&
         priced_violation(step_.d) > 2 * priced_violation(Values(problem_.variables()));
}

Curvature Planner::curvature_at(const Point& point, const Units& units, const Values& reach) {
  const Values forces = step_.forces(subproblem_, units.lengths);
  const double firm = firm_share * std::max(std::ranges::max(forces), units.objective);
  measured_ = step_.states;
  for (Index j = 0; j < subproblem_.constraints(); ++j) {
    if (forces[j] <= firm && !subproblem_.is_equality(j)) measured_[j] = State::inactive;
  }
  // Beside a bound where a function is not finite, its curvature changes over the distance to that.
  Values lengths = units.lengths;
  for (Index i = 0; i < problem_.variables(); ++i) {
    const Index j = problem_.rows() + i;
    if (approach_.lower[i] < 1) lengths[i] = std::min(lengths[i], -subproblem_.limits.lower[j]);
    if (approach_.upper[i] < 1) lengths[i] = std::min(lengths[i], subproblem_.limits.upper[j]);
  }
  return {problem_,
          point,
          step_.lagrangian_weights(),
          {.lengths = lengths, .reach = reach, .gain = step_.curvature}};
}

Measurement Planner::measure(const Point& point, const Units& units, const Values& reach) {
  // The measured step may let go of a constraint, which opens directions that were not measured.
  for (int round = 1;; ++round) {
    Curvature curvature = curvature_at(point, units, reach);
    Measurement found = model_->measure(curvature, subproblem_, measured_);
    // Forces that are small beside the least curvature cannot be what caused it.
    measured_lengths_ = units.lengths;
    const double force = force_of_rows();
    least_force_ = force > std::abs(found.least_curvature) ? force / 4 : 0;
    if (!found.gradient_correction.empty())
      subproblem_.gradient = moved(point.gradient(), 1, found.gradient_correction);
    solve();
    if (round == 3 || measurement_applies()) return found;
  }
}

bool Planner::measurement_applies() const {
  for (Index j = 0; j < std::ssize(measured_); ++j) {
    if (at_limit(measured_[j]) && !subproblem_.is_equality(j) && step_.states[j] != measured_[j])
      return false;
  }
  return least_force_ == 0 || force_of_rows() >= least_force_;
}

double Planner::force_of_rows() const {
  const Values forces = step_.forces(subproblem_, measured_lengths_);
  return std::reduce(forces.begin(), forces.begin() + problem_.rows());
}

Values Planner::correction(const Point& trial, const States& held) const {
  Subproblem projection = subproblem_;
  std::ranges::fill(projection.gradient, 0);
  projection.limits = reachable_from(trial);
  Box& limits = projection.limits;
  for (Index j = 0; j < projection.constraints(); ++j) {
    if (held[j] == State::broken) {
      limits.lower[j] = -HUGE_VAL;
      limits.upper[j] = HUGE_VAL;
    } else if (at_limit(held[j]) && j < problem_.rows()) {
      limits.lower[j] = limits.upper[j] = limit_of(limits, j, held[j]);
    } else if (at_limit(held[j])) {
      limits.lower[j] = limits.upper[j] = 0;
    }
  }
  return model_->solve(projection, held).d;
}

bool Planner::avoid_bounds(const Values& from, const Values& trial) {
  bool changed = false;
  for (Index i = 0; i < problem_.variables(); ++i) {
    if (trial[i] == from[i]) continue;
    const bool lower = trial[i] == problem_.bounds().lower[i];
    if (!lower && trial[i] != problem_.bounds().upper[i]) continue;
    changed |= std::exchange((lower ? approach_.lower : approach_.upper)[i], 0.9) == 1;
  }
  return changed;
}

Values Planner::destination(const Values& x) const {
  Values end = moved(x, 1, step_.d);
  for (Index i = 0; i < problem_.variables(); ++i) {
    const State state = step_.states[problem_.rows() + i];
    if (at_limit(state) && limit_of(approach_, i, state) == 1)
      end[i] = limit_of(problem_.bounds(), i, state);
  }
  return end;
}

}  // namespace mlopt::smooth
