#include "core/quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mlopt {

QuasiNewton::Outcome QuasiNewton::step(Sloped& point, double negligible) {
  const Values uphill = direction(point.gradient);
  const double slope = inner(uphill, point.gradient);
  if (slope <= 2 * negligible) return Outcome::converged;
  Sloped trial;
  for (double length = 1; length * slope > negligible / 4 && length > 1e-20;) {
    trial.x = moved(point.x, -length, uphill);
    evaluate_(trial);
    const double gain = point.value - trial.value;
    if (gain >= 1e-4 * length * slope) {
      remember(point, trial);
      point = std::move(trial);
      return Outcome::moved;
    }
    // Towards the least point of the parabola through what is known.
    const double share = length * slope / (2 * ((length * slope) - gain));
    length *= std::isfinite(share) ? std::clamp(share, 0.1, 0.5) : 0.1;
  }
  return Outcome::stalled;
}

Values QuasiNewton::direction(const Values& gradient) const {
  return secants_.times(gradient, [&](Values& vector) {
    vector = metric_.solve(std::move(vector));
    rescale(vector, scale_);
  });
}

void QuasiNewton::remember(const Sloped& before, const Sloped& after) {
  Secant secant(moved(after.x, -1, before.x), moved(after.gradient, -1, before.gradient));
  if (secant.product <= -1e-3 * inner(secant.step, before.gradient)) {
    // The function is no flatter here than at the start, so the steps have been too short.
    secants_.clear();
    scale_ *= 3;
    return;
  }
  scale_ = secant.product / inner(secant.change, metric_.solve(secant.change));
  secants_.add(std::move(secant));
}

}  // namespace mlopt
