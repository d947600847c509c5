// An estimate of how far a plane's objective is above the optimum.
#pragma once

#include <algorithm>
#include <cmath>

#include "descent/plane_passes.hpp"

namespace mlopt {

/// The slack, plus what a Newton step on each centred column alone would gain.
inline double estimate_gap(const PlaneProblem& problem, bool intercept, const PlaneSummary& summary,
                           const Values& plane, double bend) {
  const Index constant = problem.layout.positions.back();
  const double level = intercept ? summary.mean_slope : 0;
  double gain = summary.slack + (level * level / (2 * bend));
  for (Index i = 0; i < std::ssize(plane); ++i) {
    const double mean = problem.means[i];
    const double steepness =
        (bend * (problem.variances[i] + (intercept ? 0 : mean * mean))) + problem.ridge[i];
    if (i == constant || steepness == 0) continue;
    const double slope = summary.gradient[i] - (mean * level) + (problem.ridge[i] * plane[i]);
    const double free = plane[i] - (slope / steepness);
    const double limit = problem.lasso[i] / steepness;
    const double move = free - std::clamp(free, -limit, limit) - plane[i];
    gain -= (move * (slope + (steepness * move / 2))) +
            (problem.lasso[i] * (std::abs(plane[i] + move) - std::abs(plane[i])));
  }
  return std::max(gain, 0.0);
}

/// How many times flatter than `estimate_gap` assumes the objective was along the last epoch's
/// move. Correlated columns make flat directions, and what is left to gain lies along those.
inline double flatness(const PlaneProblem& problem, const Values& last_plane,
                       const Values& last_gradient, const Values& plane, const Values& gradient,
                       double bend) {
  if (last_plane.empty() || !problem.loss.smooth()) return 1;
  double assumed = 0;
  double found = 0;
  for (Index i = 0; i < std::ssize(plane); ++i) {
    const double move = plane[i] - last_plane[i];
    const double square = problem.variances[i] + (problem.means[i] * problem.means[i]);
    assumed += move * move * ((bend * square) + problem.ridge[i]);
    found += move * (gradient[i] - last_gradient[i] + (problem.ridge[i] * move));
  }
  return found > 0 ? std::clamp(assumed / found, 1.0, 100.0) : 1;
}

}  // namespace mlopt
