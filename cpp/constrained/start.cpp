#include "constrained/start.hpp"

#include <stdexcept>

namespace mlopt::smooth {

Values first_scales(const Problem& problem, const Values& x, const Values& given) {
  if (!given.empty()) return given;
  Values scales(x.size());
  for (Index i = 0; i < problem.variables(); ++i) {
    const double width = problem.bounds().upper[i] - problem.bounds().lower[i];
    scales[i] = std::max(1e-9 * std::abs(x[i]), 1.0);
    if (width > 0) scales[i] = std::min(scales[i], width);
  }
  return scales;
}

Point starting_point(Problem& problem, const Values& x, const Values& scales, double inset,
                     const char* complaint) {
  const auto complete = [&](Point& point) {
    if (all_finite(point.values) && !problem.has_jacobians()) problem.measure_noise(point, scales);
    return problem.differentiate(point, scales);
  };
  Point point = problem.at(x);
  if (complete(point)) return point;
  const Box& bounds = problem.bounds();
  Values inside = point.x;
  for (Index i = 0; i < problem.variables(); ++i) {
    if (inside[i] == bounds.lower[i] || inside[i] == bounds.upper[i])
      inside[i] += bounds.inward(i, inside[i], 2 * inset * scales[i]) / 2;
  }
  if (inside != point.x) {
    point = problem.at(inside);
    if (complete(point)) return point;
  }
  throw std::invalid_argument(complaint);
}

}  // namespace mlopt::smooth
