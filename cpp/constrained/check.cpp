#include "constrained/check.hpp"

#include "constrained/escape.hpp"
#include "constrained/sqp.hpp"
#include "constrained/start.hpp"
#include "constrained/survey.hpp"

namespace mlopt::smooth {
namespace {

constexpr const char* not_finite = "fun, the constraints and their gradients must be finite at x.";

/// A point's own error sets false scales: at x = 1e-9, x^4 leaves its parabola within 1e-9. So the
/// survey is made at the solution that the point approximates, if a short search finds one, and
/// lengths far below the distance to that are put down to what error remains.
Units units_near(Problem& problem, const Point& point, const Planner& planner) {
  const Values& scales = planner.scales();
  const Report solved =
      minimise(problem, point.x, {.tol = 1e-7, .max_iter = 100, .scales = scales, .observer = {}});
  problem.set_restoring(false);
  Point centre = problem.at(solved.x);
  if (solved.ending != Ending::converged || !problem.differentiate(centre, scales))
    return survey(problem, point, planner.step(), scales, Values(scales.size()));
  problem.measure_noise(centre, scales);
  Values shortest = scaled(scales, 1e-2 * extent(moved(solved.x, -1, point.x), scales));
  const Step balance{
      .d = Values(scales.size()), .multipliers = solved.certificate.multipliers, .states = {}};
  return survey(problem, centre, balance, scales, shortest);
}

}  // namespace

Report check_point(Problem& problem, const Values& x, const Options& options) {
  const Values scales = first_scales(problem, x, options.scales);
  Point point = starting_point(problem, x, scales, options.tol / 1e3, not_finite);
  problem.measure_noise(point, scales);
  Planner planner(problem, point, scales, first_penalty);
  planner.plan(point);
  const Units units = units_near(problem, point, planner);
  planner.restart(point, units.lengths, units.objective);
  planner.plan(point);
  // The first measurement corrects the multipliers and the directions, on which the second rests.
  planner.measure(point, units, units.lengths);
  const Measurement found = planner.measure(point, units, units.lengths);

  const auto size_of = [&](const Step& step) {
    const Gain gain = gain_of(planner.subproblem(), step);
    if (gain.total() <= hidden_gain(point, step)) return 0.0;
    return std::min(relative_move(step, point, units.lengths), gain.relative_to(units.objective));
  };
  const auto is_minimum = [&] {
    const Step& step = planner.step();
    if (!found.complete || step.elastic() || size_of(step) > options.tol) return false;
    const double margin =
        (4 * gain_of(planner.subproblem(), step).total()) + (options.tol * units.objective);
    return !escape(problem, planner, point, found,
                   {.reach = units.lengths, .margin = margin, .try_flattest = true});
  };
  Report report;
  report.x = x;
  report.objective = point.objective;
  report.certificate = certify(planner, units, options.tol, size_of);
  double& feasibility = report.certificate.feasibility;
  const Values outside = moved(x, -1, problem.bounds().clipped(x));
  feasibility = std::max(feasibility, extent(outside, units.lengths));
  if (feasibility > options.tol) {
    report.ending = Ending::infeasible;
  } else {
    report.ending = is_minimum() ? Ending::converged : Ending::not_optimal;
  }
  return report;
}

}  // namespace mlopt::smooth
