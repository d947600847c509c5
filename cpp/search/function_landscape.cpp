#include "search/function_landscape.hpp"

#include <algorithm>
#include <cmath>

#include "search/normal_samples.hpp"

namespace mlopt {
namespace {

/// A search that goes this many scales from its start has found no minimum.
constexpr double farthest = 1e18;
/// Random moves, in scales.
constexpr double shortest_leap = 0.06;
constexpr double longest_leap = 2;

double leap(double shortest, Random& random) {
  return longest_leap * std::pow(shortest / longest_leap, random.uniform());
}

struct LinePoint {
  double step;
  double value;
};

Values along(Values x, const Direction& direction, double step) {
  for (const auto& [coordinate, rate] : direction) x[coordinate] += step * rate;
  return x;
}

template <class Evaluate>
void close_in(const Evaluate& probe, LinePoint left, LinePoint& middle, LinePoint right) {
  for (int round = 0; round < 6; ++round) {
    const double before = middle.step - left.step;
    const double after = right.step - middle.step;
    const double rise_left = left.value - middle.value;
    const double rise_right = right.value - middle.value;
    if (rise_left <= 0 && rise_right <= 0) return;
    double move = ((rise_left * after * after) - (rise_right * before * before)) /
                  (2 * ((rise_left * after) + (rise_right * before)));
    if (!std::isfinite(move)) move = after > before ? 0.38 * after : -0.38 * before;
    if (std::abs(move) <= 0.02 * std::abs(middle.step)) return;
    const LinePoint next = probe(middle.step + move);
    if (next.value < middle.value) {
      (move > 0 ? left : right) = middle;
      middle = next;
    } else {
      (move > 0 ? right : left) = next;
    }
  }
}

}  // namespace

FunctionLandscape::FunctionLandscape(const BoundedFunction& problem, const Values& start,
                                     Index max_evaluations)
    : problem_(problem),
      start_(start),
      max_evaluations_(max_evaluations),
      least_leap_(shortest_leap) {
  for (Index i = 0; i < std::ssize(start); ++i) {
    const double width = problem.bounds.upper[i] - problem.bounds.lower[i];
    scales_.push_back(std::isfinite(width) ? width / 4 : std::max(std::abs(start[i]), 1.0));
  }
  go_to(start);
}

void FunctionLandscape::go_to(Values x) {
  here_ = evaluated(std::move(x));
  strides_ = scales_;
  rescale(strides_, 0.05);
}

/// Brackets a minimum by growing steps, and then closes in by parabolas and golden sections.
void FunctionLandscape::search_line(const Direction& direction) {
  const bool coordinate = direction.size() == 1;
  double& stride = coordinate ? strides_[direction[0].first] : mixed_stride_;
  const Values origin = here_.x;
  const auto probe = [&](double step) {
    const Location trial = evaluated(along(origin, direction, step));
    if (trial.value < here_.value) here_ = trial;
    return LinePoint{.step = step, .value = trial.value};
  };
  LinePoint middle{.step = 0, .value = here_.value};
  LinePoint far = probe(stride);
  LinePoint near = far.value < middle.value ? far : probe(-stride);
  if (near.value < far.value) std::swap(near, far);
  for (; far.value < middle.value && !diverged();
       far = probe((3 * middle.step) - (2 * near.step))) {
    near = middle;
    middle = far;
  }
  if (near.step > far.step) std::swap(near, far);
  close_in(probe, near, middle, far);
  stride = std::max(std::abs(middle.step), stride / 8);
  if (!coordinate) stride = std::clamp(stride, 1e-6, 1.0);
}

double FunctionLandscape::try_step(const Direction& direction, double step) {
  tried_ = evaluated(along(here_.x, direction, step));
  return tried_.value;
}

double FunctionLandscape::negligible(double gained) const {
  return std::isfinite(gained) ? tolerance_ * gained : 0;
}

double FunctionLandscape::floor() const { return diverged() ? HUGE_VAL : -HUGE_VAL; }

void FunctionLandscape::shape(Direction& direction) const {
  for (auto& [coordinate, rate] : direction) rate *= scales_[coordinate];
}

/// A few coordinates, all of them, or a move along the learnt shape.
Values FunctionLandscape::perturbed(const Values& x, Random& random) const {
  const Index size = std::ssize(x);
  Values move(size);
  if (shape_.rows() > 0 && random.uniform() < 0.3) {
    move = correlated(shape_, normal_values(size, random));
    rescale(move, std::sqrt(static_cast<double>(size) / inner(move, move)));
  } else {
    const double share = std::min((2 * random.uniform()) - 1 + least_leap_, 1.0);
    const Index certain = random.below(size);
    for (Index i = 0; i < size; ++i) {
      if (i == certain || random.uniform() < share) move[i] = random.normal();
    }
  }
  const double length = leap(least_leap_, random);
  for (Index i = 0; i < size; ++i) move[i] *= length * scales_[i];
  return moved(x, 1, move);
}

void FunctionLandscape::note_perturbation(bool left_the_valley) {
  least_leap_ = std::clamp(least_leap_ * (left_the_valley ? 0.7 : 3), shortest_leap, 1.5);
}

Values FunctionLandscape::fresh_start(Random& random) const {
  Values result = start_;
  for (Index i = 0; i < std::ssize(result); ++i) {
    const double width = problem_.bounds.upper[i] - problem_.bounds.lower[i];
    result[i] = std::isfinite(width) ? problem_.bounds.lower[i] + (width * random.uniform())
                                     : result[i] + (2 * scales_[i] * random.normal());
  }
  return result;
}

bool FunctionLandscape::seems_separable(Random& random) {
  for (int trial = 0; trial < 3; ++trial) {
    const Location origin = here_;
    std::vector<Values> corners(3, origin.x);
    const Index first = random.below(std::ssize(origin.x));
    for (Index i = 0; i < std::ssize(origin.x); ++i) {
      const Index k = (first + i) % std::ssize(origin.x);
      corners[2][k] += scales_[k] * random.normal() / 4;
      corners[i % 2][k] = corners[2][k];
    }
    const Values values = visit(corners);
    const double one = values[0] - origin.value;
    const double other = values[1] - origin.value;
    const double interaction = values[2] - origin.value - one - other;
    if (!(std::abs(interaction) <= 0.02 * std::min(std::abs(one), std::abs(other)))) return false;
  }
  return true;
}

void FunctionLandscape::hop_coordinates(Index patience, Random& random) {
  Location best = here_;
  std::vector<Index> failures(best.x.size());
  for (Index round = 0; round < 4 * patience; ++round) {
    for (Index i = 0; i < std::ssize(best.x) && can_go_on(); ++i) {
      if (failures[i]++ >= patience) continue;
      Values x = best.x;
      x[i] += leap(shortest_leap, random) * scales_[i] * random.normal();
      go_to(std::move(x));
      if (std::isfinite(here_.value)) search_line({{i, 1}});
      if (here_.value < best.value && std::abs(here_.x[i] - best.x[i]) > 0.01 * scales_[i])
        failures[i] = 0;
      if (here_.value < best.value) best = here_;
    }
  }
  here_ = std::move(best);
}

bool FunctionLandscape::is_near(const Values& x, double share) const {
  for (Index i = 0; i < std::ssize(x); ++i) {
    if (std::abs(here_.x[i] - x[i]) > share * scales_[i]) return false;
  }
  return true;
}

bool FunctionLandscape::diverged() const {
  return !is_near(start_, farthest) || here_.value == -HUGE_VAL;
}

Values FunctionLandscape::visit(std::vector<Values> points) {
  const Values values = evaluate(points);
  const Index best = std::ranges::min_element(values) - values.begin();
  if (values[best] < here_.value) here_ = {.x = std::move(points[best]), .value = values[best]};
  return values;
}

Values FunctionLandscape::evaluate(std::vector<Values>& points) {
  for (Values& x : points) x = problem_.bounds.clipped(std::move(x));
  const Index count = std::min(std::ssize(points), max_evaluations_ - evaluations_);
  evaluations_ += count;
  Values values;
  if (count == std::ssize(points)) {
    values = problem_.function(points);
  } else if (count > 0) {
    values = problem_.function({points.begin(), points.begin() + count});
  }
  values.resize(points.size(), HUGE_VAL);
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, HUGE_VAL);
  return values;
}

Location FunctionLandscape::evaluated(Values x) {
  x = problem_.bounds.clipped(std::move(x));
  if (x == here_.x) return here_;
  std::vector<Values> points{std::move(x)};
  const double value = evaluate(points)[0];
  return {.x = std::move(points[0]), .value = value};
}

}  // namespace mlopt
