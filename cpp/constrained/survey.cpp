#include "constrained/survey.hpp"

#include <deque>

namespace mlopt::smooth {
namespace {

/// In the scales.
constexpr double longest_walk = 1e12;

/// The functions along one variable, at three distances in a row.
class Walk {
 public:
  Walk(Problem& problem, const Point& point, Index variable, double scale)
      : problem_(problem),
        point_(point),
        variable_(variable),
        shortest_(std::max(1e-14 * scale, 100 * rounding * std::abs(point.x[variable]))),
        farthest_(problem.bounds().inward(variable, point.x[variable], longest_walk * scale)),
        curvatures_(problem.rows()) {
    const double first = std::min(std::max(1e-5 * scale, shortest_), std::abs(farthest_) / 100);
    if (first < shortest_) return;
    for (const double factor : {1, 10, 100}) stops_.push_back(stop_at(factor * first));
  }

  /// How far the parabolas hold, or infinity if they do at every distance or at none.
  double length() {
    if (stops_.empty()) return HUGE_VAL;
    while (!parabolas_hold()) {
      if (stops_[0].distance < 10 * shortest_) return HUGE_VAL;
      stops_.pop_back();
      stops_.push_front(stop_at(stops_[0].distance / 10));
      if (parabolas_hold()) return 3 * stops_[2].distance;
    }
    while (10 * stops_[2].distance <= std::abs(farthest_)) {
      stops_.pop_front();
      stops_.push_back(stop_at(10 * stops_[1].distance));
      if (!parabolas_hold()) return 3 * stops_[1].distance;
    }
    return HUGE_VAL;
  }

  /// Of the last parabolas that held.
  [[nodiscard]] const Values& curvatures() const { return curvatures_; }

 private:
  struct Stop {
    double distance;
    Values rises;
  };

  Stop stop_at(double distance) {
    Values x = point_.x;
    x[variable_] += std::copysign(distance, farthest_);
    const Point there = problem_.at(x);
    return {.distance = std::abs(there.x[variable_] - point_.x[variable_]),
            .rises = moved(there.values, -1, point_.values)};
  }

  /// Whether the parabola through the point and two stops predicts the third to within a half.
  bool parabolas_hold() {
    const Stop& near = stops_[0];
    const Stop& middle = stops_[1];
    const Stop& far = stops_[2];
    Values found(problem_.rows());
    for (Index row = 0; row < problem_.rows(); ++row) {
      const double near_slope = near.rises[row] / near.distance;
      const double half_curvature =
          ((middle.rises[row] / middle.distance) - near_slope) / (middle.distance - near.distance);
      const double linear = (near_slope - (half_curvature * near.distance)) * far.distance;
      const double quadratic = half_curvature * far.distance * far.distance;
      const double noise = 1e4 * (point_.noise[row] + (rounding * std::abs(middle.rises[row])));
      const double allowed = ((std::abs(linear) + std::abs(quadratic)) / 2) + noise;
      if (!std::isfinite(allowed) || !(std::abs(far.rises[row] - linear - quadratic) <= allowed))
        return false;
      if (std::abs(quadratic) > noise) found[row] = 2 * half_curvature;
    }
    curvatures_ = found;
    return true;
  }

  Problem& problem_;
  const Point& point_;
  Index variable_;
  double shortest_;
  double farthest_;
  std::deque<Stop> stops_;
  Values curvatures_;
};

/// 0 if there are none.
double median_of(Values values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

Units survey(Problem& problem, const Point& point, const Step& step, const Values& scales,
             const Values& shortest) {
  const Values weights = step.lagrangian_weights();
  const Values forces = constraint_forces(point, step);
  const auto is_credible = [&](Index i, double length) {
    return length > shortest[i] && length < longest_walk * scales[i];
  };
  Units units{.lengths = scales};
  Values curvatures(scales.size());
  Values changes;
  for (Index i = 0; i < problem.variables(); ++i) {
    Walk walk(problem, point, i, scales[i]);
    units.lengths[i] = walk.length();
    for (Index row = 0; row < problem.rows(); ++row)
      curvatures[i] += std::abs(weights[row] * walk.curvatures()[row]);
    const double length =
        is_credible(i, units.lengths[i]) ? units.lengths[i] : forces[i] / curvatures[i];
    const double change = (forces[i] + (curvatures[i] * length)) * length;
    if (is_credible(i, length) && change > 0) changes.push_back(change);
  }
  units.objective = median_of(changes);
  for (Index i = 0; i < problem.variables(); ++i) {
    double& length = units.lengths[i];
    if (!is_credible(i, length)) length = length_for(units.objective, forces[i], curvatures[i]);
    if (!is_credible(i, length)) length = scales[i];
  }
  return units;
}

}  // namespace mlopt::smooth
