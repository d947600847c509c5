#include "convex/solvers/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace mlopt {

Line::Line(const Objective& objective, const ModelPoint& start, const Values& direction,
           double doubt)
    : direction_(direction), fixed_slope_(doubt) {
  const Penalty penalty = objective.penalty;
  const Index columns = (std::ssize(direction) / objective.outputs) - 1;
  for_each_coefficient(objective.outputs, columns, [&](Index i) {
    ridge_.slope += penalty.ridge * start[i] * direction[i];
    ridge_.curvature += penalty.ridge * direction[i] * direction[i];
    if (penalty.lasso == 0 || direction[i] == 0) return;
    fixed_slope_ += penalty.lasso_change(start[i], direction[i]);
    if (start[i] * direction[i] < 0) longest_ = std::min(longest_, -start[i] / direction[i]);
  });
  longest_ = std::max(longest_, 1.0);
}

double Line::search(ConvexPasses& passes, double promise) const {
  passes.aim(direction_);
  return promise > 0 ? refine(passes, promise) : 0;
}

double Line::search(ConvexPasses& passes) const {
  passes.aim(direction_);
  const double promise = -slope_at(passes, 0).slope;
  return promise > 0 ? refine(passes, promise) : 0;
}

bool Line::is_endless(ConvexPasses& passes) const {
  // Far enough out, each row's slope is its full rate if the line leads it the wrong way, or else
  // 0.
  constexpr double far = 1e12;
  passes.aim(direction_);
  return std::abs(passes.slope_at(far).slope) < -1e-9 * passes.slope_at(-far).slope;
}

LineSlope Line::slope_at(ConvexPasses& passes, double length) const {
  const LineSlope loss = passes.slope_at(length);
  return {.slope = loss.slope + ridge_.slope + (length * ridge_.curvature) + fixed_slope_,
          .curvature = loss.curvature + ridge_.curvature};
}

/// The slope never falls: Newton's method on it, within a bracket. It aims just short of the
/// minimum, since a length whose slope is still downhill is sure to have gained.
double Line::refine(ConvexPasses& passes, double promise) const {
  double low = 0;
  double high = HUGE_VAL;
  double length = 1;
  for (int tries = 0; tries < 50 && high > 1.001 * low; ++tries) {
    const auto [slope, curvature] = slope_at(passes, length);
    if (slope <= 1e-3 * promise && (slope >= -0.1 * promise || length == longest_)) return length;
    (slope < 0 ? low : high) = length;
    const double next = length - ((slope + (0.02 * promise)) / curvature);
    const double fallback = low == 0 ? high / 8 : std::min(4 * low, std::sqrt(low * high));
    length = std::min(next > low && next < std::min(high, 16 * length) ? next : fallback, longest_);
  }
  return low;
}

}  // namespace mlopt
