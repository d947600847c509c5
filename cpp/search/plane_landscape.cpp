#include "search/plane_landscape.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/normal_samples.hpp"

namespace mlopt {
namespace {

double norm(const Values& values) { return std::sqrt(inner(values, values)); }

}  // namespace

PlaneLandscape::PlaneLandscape(MarginPasses& passes, const PlaneObjective& objective, Values start,
                               Index evaluations)
    : passes_(passes), objective_(objective), start_norm_(std::max(norm(start), 1.0)) {
  evaluations_ = evaluations;
  go_to(std::move(start));
}

void PlaneLandscape::evaluate(Sloped& point) {
  ++evaluations_;
  const bool smooth = objective_.loss.smooth();
  point.value = passes_.evaluate(objective_.loss, point.x, smooth ? &point.gradient : nullptr) +
                objective_.penalty_of(point.x) + objective_.constant;
  for (Index i = 0; smooth && i + 1 < std::ssize(point.x); ++i)
    point.gradient[i] += objective_.penalty * point.x[i];
}

void PlaneLandscape::go_to(Values x) {
  if (const double size = norm(x); objective_.scale_free && size > 0) rescale(x, 1 / size);
  Sloped point{.x = std::move(x), .value = 0, .gradient = {}};
  evaluate(point);
  here_ = {.x = std::move(point.x), .value = point.value};
  gradient_ = std::move(point.gradient);
  stepped_ = false;
}

void PlaneLandscape::begin_cycle() {
  if (!objective_.loss.smooth()) {
    // For the shape of random moves, which should not be wasted along correlated columns.
    if (metric_.empty()) metric_ = passes_.curvature({.kind = MarginLoss::Kind::rounded_hinge}, 1);
    return;
  }
  Sloped point{.x = here_.x, .value = here_.value, .gradient = gradient_};
  // A new metric costs about as much as this many steps.
  const Index patience = 6 + (std::min<Index>(std::ssize(point.x), 400) / 6);
  auto outcome = QuasiNewton::Outcome::moved;
  for (int round = 0; round < 50 && outcome == QuasiNewton::Outcome::moved; ++round) {
    if (round > 0 || metric_.empty())
      metric_ = passes_.curvature(objective_.loss, objective_.penalty);
    QuasiNewton method([&](Sloped& trial) { evaluate(trial); }, metric_);
    for (Index step = 0; step < patience * (1 + round) && outcome == QuasiNewton::Outcome::moved;
         ++step) {
      outcome = method.step(point, negligible(0));
      here_.value = point.value;
    }
  }
  if (outcome == QuasiNewton::Outcome::stalled) evaluate(point);  // The passes were at a trial.
  here_.x = std::move(point.x);
  gradient_ = std::move(point.gradient);
}

void PlaneLandscape::end_cycle() {
  if (stepped_) go_to(here_.x);
}

double PlaneLandscape::negligible(double /*gained*/) const {
  return objective_.tolerance * (std::max(here_.value - objective_.constant, 0.0) + 1);
}

Parabola PlaneLandscape::penalty_along(const Direction& direction) const {
  Parabola penalty;
  for (const auto& [coordinate, rate] : direction) {
    if (coordinate + 1 == std::ssize(here_.x)) continue;
    penalty.slope += objective_.penalty * rate * here_.x[coordinate];
    penalty.curvature += objective_.penalty * rate * rate;
  }
  return penalty;
}

void PlaneLandscape::search_line(const Direction& direction) {
  if (objective_.loss.smooth()) {
    search_smooth_line(direction);
    return;
  }
  ++evaluations_;
  passes_.aim(line_ = direction);
  tried_ = passes_.least_point(objective_.loss, penalty_along(direction));
  if (tried_.step != 0) take_step();
}

/// Newton's step from the cycle's slope and curvature, shortened until it helps.
void PlaneLandscape::search_smooth_line(const Direction& direction) {
  double slope = 0;
  double curvature = 0;
  for (const auto& [coordinate, rate] : direction) {
    slope += rate * gradient_[coordinate];
    curvature += rate * rate * metric_.diagonal(coordinate);
  }
  for (const double shortening : {1, 4, 16, 64}) {
    const double step = -slope / (shortening * curvature);
    if (-step * slope <= 4 * negligible(0)) return;
    if (try_step(direction, step) >= here_.value) continue;
    take_step();
    return;
  }
}

double PlaneLandscape::try_step(const Direction& direction, double step) {
  ++evaluations_;
  passes_.aim(line_ = direction);
  tried_ = {.step = step,
            .change = passes_.change_at(objective_.loss, step) + penalty_along(direction)(step)};
  return here_.value + tried_.change;
}

void PlaneLandscape::take_step() {
  passes_.advance(tried_.step);
  for (const auto& [coordinate, rate] : line_) here_.x[coordinate] += tried_.step * rate;
  here_.value += tried_.change;
  stepped_ = true;
}

void PlaneLandscape::shape(Direction& direction) const {
  if (direction.size() < here_.x.size()) return;
  Values rates(direction.size());
  for (const auto& [coordinate, rate] : direction) rates[coordinate] = rate;
  rates = metric_.colour(std::move(rates));
  const double size = norm(rates);
  for (auto& [coordinate, rate] : direction) rate = rates[coordinate] / size;
}

Values PlaneLandscape::perturbed(const Values& x, Random& random) const {
  Values noise = normal_values(std::ssize(x), random);
  if (!objective_.loss.smooth() || metric_.empty()) {
    if (!metric_.empty()) noise = metric_.colour(noise);
    const double size = 1.5 * std::pow(0.05, random.uniform());
    return moved(x, size * std::max(norm(x), 1e-3) / norm(noise), noise);
  }
  // The metric sends the noise where the rows resist it least, at a cost near a share of the value.
  const double rise = (here_.value - objective_.constant) * 0.5 * std::pow(0.1, random.uniform());
  return moved(x, std::sqrt(2 * std::max(rise, 0.0)) / norm(noise), metric_.colour(noise));
}

Values PlaneLandscape::fresh_start(Random& random) const {
  Values x = normal_values(std::ssize(here_.x), random);
  rescale(x, start_norm_ * random.uniform() / norm(x));
  return x;
}

}  // namespace mlopt
