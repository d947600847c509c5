#include "constrained/line_search.hpp"

namespace mlopt::smooth {
namespace {

/// Armijo's share of the predicted decrease.
constexpr double sufficient_share = 1e-4;
constexpr int most_trials = 40;
/// In the scales.
constexpr double least_radius = 10;
constexpr double radius_growth = 10;

/// The least point of the parabola with this slope at 0 and this decrease at `length`.
double shorter(double length, double predicted, double decrease) {
  const double least = predicted * length * length / (2 * ((predicted * length) - decrease));
  return std::isfinite(decrease) && least > 0 ? std::clamp(least, 0.1 * length, length / 2)
                                              : length / 4;
}

}  // namespace

void Merit::follow(const Planner& planner) {
  for (Index row = 1; row < std::ssize(weights_); ++row) {
    const double multiplier = std::abs(planner.step().multipliers[row]);
    const double needed = std::max(1.2 * multiplier, 1e-3 * planner.prices()[row]);
    const double kept = std::clamp(needed + (0.3 * (weights_[row] - needed)), needed, 1e6 * needed);
    // A broken row's multiplier is its cap, and the step descends for exactly that weight.
    weights_[row] = planner.step().states[row] == State::broken ? multiplier : kept;
  }
}

void Merit::ensure_descent(double slope, const Values& values, const Values& linearised) {
  const double drop = penalty(values) - penalty(linearised);
  if (drop > 0 && slope > drop) rescale(weights_, std::min(2 * slope / drop, 1e3));
}

double Merit::penalty(const Values& values) const {
  double sum = 0;
  for (Index row = 1; row < std::ssize(weights_); ++row)
    sum += weights_[row] * limits_->violation(row, values[row]);
  return sum;
}

double Merit::decrease(const Point& from, const Point& to) const {
  if (!all_finite(to.values)) return -HUGE_VAL;
  return (from.values[0] - to.values[0]) + (penalty(from.values) - penalty(to.values));
}

bool Merit::is_nearly_linear(const Point& from, const Point& to) const {
  const Values step = moved(to.x, -1, from.x);
  double error = 0;
  double change = 0;
  for (Index row = 1; row < std::ssize(weights_); ++row) {
    const double linear = from.values[row] + from.derivatives.inner(row, step);
    error +=
        weights_[row] * (limits_->violation(row, to.values[row]) - limits_->violation(row, linear));
    change += weights_[row] * from.derivatives.inner_of_sizes(row, step);
  }
  return error <= 0.1 * change;
}

double Merit::noise(const Point& point) const {
  double sum = point.noise[0];
  for (Index row = 1; row < std::ssize(weights_); ++row) {
    const double value = point.values[row];
    const double noise = point.noise[row];
    if (limits_->violation(row, value - noise) + limits_->violation(row, value + noise) > 0)
      sum += weights_[row] * noise;
  }
  return 2 * sum;
}

LineSearch::Outcome LineSearch::search(const Point& from, Planner& planner) {
  const Step& step = planner.step();
  if (!all_finite(step.d)) return {};
  Values linear = from.values;
  for (Index row = 1; row < problem_.rows(); ++row)
    linear[row] += from.derivatives.inner(row, step.d);
  const double slope = inner(planner.subproblem().gradient, step.d);
  merit_.follow(planner);
  if (!step.elastic()) merit_.ensure_descent(slope, from.values, linear);
  const double predicted = merit_.penalty(from.values) - merit_.penalty(linear) - slope;
  const double noise = merit_.noise(from);
  const double reach = extent(step.d, planner.scales());
  double length = std::min(1.0, std::max(radius_, least_radius) / reach);
  Values bend(from.x.size());  // The trials lie on x + length * d + length^2 * bend.

  for (int trial = 0; trial < most_trials; ++trial) {
    const Values straight =
        length == 1 ? planner.destination(from.x) : moved(from.x, length, step.d);
    Point to = problem_.at(moved(straight, length * length, bend));
    if (to.x == from.x) break;
    const double wanted = (sufficient_share * length * predicted) - noise;
    if (length == 1 && merit_.decrease(from, to) < wanted)
      bend = correct(from, to, linear, planner);
    const double decrease = merit_.decrease(from, to);
    if (decrease >= wanted && problem_.differentiate(to, planner.scales())) {
      radius_ = (merit_.is_nearly_linear(from, to) ? radius_growth : 1) * length * reach;
      return {.point = std::move(to), .significant = decrease > 4 * noise};
    }
    const bool undefined = decrease >= wanted || !all_finite(to.values);
    if (undefined && planner.avoid_bounds(from.x, to.x)) return {.point = {}, .plan_again = true};
    if (length * predicted <= noise) break;
    length = shorter(length, predicted, undefined ? -HUGE_VAL : decrease);
  }
  return {};
}

Values LineSearch::correct(const Point& from, Point& to, const Values& linear,
                           const Planner& planner) {
  Values none(from.x.size());
  if (!all_finite(to.values)) return none;
  const double decrease = merit_.decrease(from, to);
  if (decrease + merit_.penalty(to.values) <= merit_.penalty(linear)) return none;
  Values correction = planner.correction(to, planner.step().states);
  if (!(extent(correction, planner.scales()) < extent(planner.step().d, planner.scales())))
    return none;
  Point corrected = problem_.at(moved(to.x, 1, correction));
  if (merit_.decrease(from, corrected) <= decrease) return none;
  to = std::move(corrected);
  return correction;
}

std::optional<Point> LineSearch::finish(const Point& from, const Planner& planner) {
  const Values end = planner.destination(from.x);
  if (end == from.x) return std::nullopt;
  merit_.follow(planner);
  Point to = problem_.at(end);
  if (merit_.decrease(from, to) < -10 * merit_.noise(from)) return std::nullopt;
  for (Index row = 1; row < problem_.rows(); ++row) {
    const double before = problem_.limits().violation(row, from.values[row]);
    const double linear = 1e-4 * from.derivatives.inner_of_sizes(row, planner.step().d);
    if (problem_.limits().violation(row, to.values[row]) > before + linear + (4 * from.noise[row]))
      return std::nullopt;
  }
  return to;
}

}  // namespace mlopt::smooth
