#include "constrained/curvature.hpp"

#include <utility>

namespace mlopt::smooth {
namespace {

/// In the variables' lengths. The shortest is well above the default tolerance, so that the jump in
/// the gradient at a corner cannot pass for a curvature that makes the Newton step small.
constexpr double shortest_probe = 1e-5;
/// A probe that rises by more than this many times the step's gain says nothing of that step.
constexpr double steepest_probe = 1e10;

}  // namespace

Curvature::Curvature(Problem& problem, const Point& point, Values weights, Extents extents)
    : problem_(problem),
      point_(point),
      weights_(std::move(weights)),
      lengths_(std::move(extents.lengths)),
      reach_(std::move(extents.reach)),
      given_(problem.given_hessian(point.x, weights_)) {
  const Values rest = problem.without_hessian(weights_);
  gradient_ = point.derivatives.combination(rest, problem.variables());
  gradient_noise_ = point.derivatives.combination_of_sizes(rest, problem.variables());
  rescale(gradient_noise_, rounding);
  for (Index row = 0; row < problem.rows(); ++row)
    value_noise_ += std::abs(weights_[row]) * point.noise[row];
  greatest_rise_ = steepest_probe * std::max(extents.gain, 100 * value_noise_);
  for (Index i = 0; i < problem.variables(); ++i) {
    // A probe must span many of the numbers that float64 has near x.
    lengths_[i] = std::max(lengths_[i], 1e3 * rounding * std::abs(point.x[i]) / shortest_probe);
    const double width = problem.bounds().upper[i] - problem.bounds().lower[i];
    reach_[i] = std::min(std::max(reach_[i], lengths_[i]), width > 0 ? width / 4 : HUGE_VAL);
    lengths_[i] = std::min(lengths_[i], reach_[i]);
    if (!has_gradients()) gradient_noise_[i] += value_noise_ / (shortest_probe * lengths_[i]);
  }
}

Probe Curvature::from_gradients(const Values& direction) {
  Probe probe{
      .length = 1 / extent(direction, lengths_), .product = Values(direction.size()), .rise = {}};
  if (!problem_.has_all_hessians())
    probe = with_clear_signal(&Curvature::gradients_over, direction, 100);
  for (Index i = 0; i < given_.rows(); ++i) {
    probe.product[i] += given_.inner(i, direction);
    probe.noise += rounding * std::abs(direction[i]) * given_.inner_of_sizes(i, direction);
  }
  probe.curvature = inner(probe.product, direction);
  return probe;
}

Probe Curvature::from_values(const Values& direction) {
  Probe probe = with_clear_signal(&Curvature::values_over, direction, clear_signal);
  if (std::abs(probe.slope_error) <= probe.noise * probe.length) return probe;
  // Where the curvature is slight, the third derivative spoils a central difference. Richardson's
  // extrapolation removes that, and shows whether what is left can be believed.
  const double shorter = values_over(direction, probe.length / 2).slope_error;
  const double truncation = (probe.slope_error - shorter) / 3;
  const double extrapolated = shorter - truncation;
  if (std::abs(truncation) > 1e-4 * std::abs(probe.curvature) * probe.length) probe.rise.reset();
  probe.slope_error = std::abs(truncation) < std::abs(extrapolated) ? extrapolated : 0;
  return probe;
}

double Curvature::coupling(const Values& p, const Probe& first, const Values& q,
                           const Probe& second) {
  const Values both = moved(scaled(p, first.length), second.length, q);
  const double area = first.length * second.length;
  if (first.rise && second.rise && origin_for(both, 0, 1) == point_.x)
    return (lagrangian(moved(point_.x, 1, both)) - *first.rise - *second.rise) / area;
  const double ratio = first.length / second.length;
  return ((values_over(both, 1).curvature / area) - (first.curvature * ratio) -
          (second.curvature / ratio)) /
         2;
}

bool Curvature::matters(const Probe& probe, const Values& direction) const {
  const double least = clear_signal * value_noise_ * std::pow(extent(direction, reach_), 2);
  return std::abs(probe.curvature) > std::max(least, 10 * probe.noise);
}

Probe Curvature::with_clear_signal(Method method, const Values& direction, double signal) {
  const double first = shortest_probe / extent(direction, lengths_);
  const double longest = 1 / extent(direction, reach_);
  Probe probe = (this->*method)(direction, first);
  const auto is_too_long = [&] {
    const double rise = std::abs(probe.curvature) * probe.length * probe.length;
    if (!std::isfinite(rise)) return true;
    return greatest_rise_ > 0 && rise > greatest_rise_ &&
           std::abs(probe.curvature) > 1e3 * signal * probe.noise;
  };
  for (int trial = 0; trial < 4 && is_too_long(); ++trial)
    probe = (this->*method)(direction, probe.length / 1e3);
  while (std::abs(probe.curvature) < signal * probe.noise && probe.length >= first &&
         probe.length < longest) {
    const double lack = 4 * signal * probe.noise / std::abs(probe.curvature);
    const double growth = std::min(probe.product.empty() ? std::sqrt(lack) : lack, 1e3);
    Probe longer = (this->*method)(direction, std::min(growth * probe.length, longest));
    if (!std::isfinite(longer.curvature)) break;
    probe = std::move(longer);
  }
  return probe;
}

Values Curvature::origin_for(const Values& step, double back, double forth) const {
  Values origin = point_.x;
  for (Index i = 0; i < std::ssize(origin); ++i) {
    const auto [least, most] = std::minmax({back * step[i], forth * step[i]});
    origin[i] = std::min(std::max(origin[i], problem_.bounds().lower[i] - least),
                         problem_.bounds().upper[i] - most);
  }
  return problem_.bounds().clipped(origin);
}

Values Curvature::gradient(const Values& x) {
  if (x == point_.x) return gradient_;
  return problem_.gradient_without_hessian(problem_.bounds().clipped(x), weights_, reach_);
}

double Curvature::lagrangian(const Values& x) {
  if (x == point_.x) return 0;
  return inner(weights_, moved(problem_.at(x).values, -1, point_.values));
}

Probe Curvature::gradients_over(const Values& direction, double length) {
  const Values step = scaled(direction, length);
  const double sign = origin_for(step, 0, 1) == point_.x ? 1 : -1;
  const Values origin = origin_for(step, 0, sign);
  Probe probe{.length = length, .product = gradient(moved(origin, sign, step)), .rise = {}};
  add_multiple(probe.product, -1, gradient(origin));
  rescale(probe.product, sign / length);
  probe.curvature = inner(probe.product, direction);
  for (Index i = 0; i < std::ssize(step); ++i) {
    const double of_x = rounding * std::abs(point_.x[i] * probe.product[i]);
    const double of_product = rounding * std::abs(step[i] * probe.product[i]);
    probe.noise += ((gradient_noise_[i] * std::abs(direction[i])) + of_x + of_product) / length;
  }
  return probe;
}

Probe Curvature::values_over(const Values& direction, double length) {
  const Values step = scaled(direction, length);
  const Values origin = origin_for(step, -1, 1);
  const double ahead = lagrangian(moved(origin, 1, step));
  const double behind = lagrangian(moved(origin, -1, step));
  const double noise = value_noise_ + (rounding * (std::abs(ahead) + std::abs(behind)));
  Probe probe{.length = length,
              .curvature = (ahead + behind - (2 * lagrangian(origin))) / (length * length),
              .noise = 2 * noise / (length * length),
              .product = {},
              .rise = {}};
  if (origin == point_.x) {
    probe.rise = ahead;
    const Values known = point_.derivatives.combination(weights_, problem_.variables());
    probe.slope_error = ((ahead - behind) / (2 * length)) - inner(known, direction);
  }
  return probe;
}

}  // namespace mlopt::smooth
