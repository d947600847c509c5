#include "constrained/differences.hpp"

namespace mlopt::smooth {
namespace {

/// The changes in the values over a step, which is first rounded to one that x can really take.
Values rise_over(const Differences::Place& place, Index variable, double& step) {
  Values x = place.x;
  x[variable] =
      std::clamp(x[variable] + step, place.bounds.lower[variable], place.bounds.upper[variable]);
  step = x[variable] - place.x[variable];
  return moved(place.function.values(x), -1, place.values);
}

double shortest_step(double x) { return std::max(8 * rounding * std::abs(x), 1e-150); }

}  // namespace

SparseRows Differences::jacobian(const Place& place, bool second_order) {
  if (steps_.empty()) {
    steps_ = scaled(place.lengths, 1e-5);
    second_order = true;
  }
  if (!second_order && place.function.batch) return forward_gradient_in_one_call(place);
  SparseRows columns;
  for (Index i = 0; i < std::ssize(place.x); ++i)
    columns.add_row(second_order ? second_order_slopes(place, i) : forward_slopes(place, i));
  return columns.transposed(place.function.size);
}

Values Differences::second_order_slopes(const Place& place, Index variable) {
  if (place.bounds.lower[variable] == place.bounds.upper[variable])
    return Values(place.function.size);
  Values slopes(place.function.size, NAN);
  double& step = steps_[variable];
  // The step moves one way only, so that it cannot swing about a corner or a jump.
  int direction = 0;
  for (int trial = 0; trial < 8; ++trial) {
    const double tried = step = std::max(step, shortest_step(place.x[variable]));
    const std::optional<Parabola> found = parabola(place, variable, tried);
    if (found) slopes = found->slopes;
    step = found ? better_step(place, variable, *found) : tried / 100;
    const int wanted = static_cast<int>(step > 10 * tried) - static_cast<int>(step < tried / 30);
    if (wanted == 0 || wanted == -direction) break;
    direction = wanted;
  }
  return slopes;
}

/// The best forward step is 2 sqrt(noise / curvature).
double Differences::forward_step(const Place& place, Index variable) const {
  const double x = place.x[variable];
  const double length = 2 * steps_[variable] / std::sqrt(clear_signal);
  return place.bounds.inward(variable, x, std::max(length, shortest_step(x)));
}

SparseRows Differences::forward_gradient_in_one_call(const Place& place) {
  std::vector<Values> points(place.x.size(), place.x);
  for (Index i = 0; i < std::ssize(points); ++i) points[i][i] += forward_step(place, i);
  Values slopes = place.function.batch(points);
  for (Index i = 0; i < std::ssize(points); ++i) {
    slopes[i] = (slopes[i] - place.values[0]) / (points[i][i] - place.x[i]);
    if (!std::isfinite(slopes[i])) slopes[i] = second_order_slopes(place, i)[0];
  }
  SparseRows gradient;
  gradient.add_row(slopes);
  return gradient;
}

Values Differences::forward_slopes(const Place& place, Index variable) {
  double step = forward_step(place, variable);
  if (step == 0) return Values(place.function.size);
  Values slopes = rise_over(place, variable, step);
  rescale(slopes, 1 / step);
  return all_finite(slopes) ? slopes : second_order_slopes(place, variable);
}

/// Central if both sides are within the bounds and finite, and otherwise one-sided.
std::optional<Differences::Parabola> Differences::parabola(const Place& place, Index variable,
                                                           double step) {
  const double x = place.x[variable];
  double near = place.bounds.inward(variable, x, 2 * step) / 2;
  Values near_rise = rise_over(place, variable, near);
  const bool central = place.bounds.violation(variable, x - near) == 0;
  double far = central ? -near : 2 * near;
  Values far_rise = rise_over(place, variable, far);
  if (central && all_finite(near_rise) != all_finite(far_rise)) {
    if (all_finite(far_rise)) {
      near = far;
      near_rise = far_rise;
    }
    far = 2 * near;
    far_rise = rise_over(place, variable, far);
  }
  Parabola found{.step = std::abs(near), .slopes = near_rise, .second_differences = near_rise};
  for (Index row = 0; row < place.function.size; ++row) {
    const double half_curvature = ((far_rise[row] / far) - (near_rise[row] / near)) / (far - near);
    found.slopes[row] = (near_rise[row] / near) - (half_curvature * near);
    found.second_differences[row] = 2 * half_curvature * near * near;
  }
  if (!all_finite(found.slopes)) return std::nullopt;
  return found;
}

/// The longest step that suits every value which depends on the variable.
double Differences::better_step(const Place& place, Index variable, const Parabola& found) {
  const double step = found.step;
  const double length = place.lengths[variable];
  double best = HUGE_VAL;
  for (Index row = 0; row < place.function.size; ++row) {
    const double first = std::abs(found.slopes[row]) * step;
    const double second = std::abs(found.second_differences[row]);
    if (first + second == 0) continue;
    const double noise = std::max(place.noise[row], rounding * (first + second));
    // A value that is nearly linear needs only enough digits in its first difference.
    const double for_slope = std::max({step * clear_signal * noise / first,
                                       std::min(1e11 * step * noise / first, 1e-2 * length), step});
    const double for_curvature = step * std::sqrt(clear_signal * noise / second);
    // Beside a far larger first difference, the curvature is no reason to shorten the step.
    const double harmless = step * 1e-6 * first / second;
    best = std::min({best, for_slope, std::max(for_curvature, std::min(harmless, step))});
  }
  // No change at all may be a change that rounding lost, as where x is cast to float32.
  const double longest = std::max(length, 1e-4 * std::abs(place.x[variable]));
  return std::min({best, 100 * step, std::max(longest, best < HUGE_VAL ? best : 0)});
}

}  // namespace mlopt::smooth
