#include "constrained/units.hpp"

#include <utility>

namespace mlopt::smooth {

Values constraint_forces(const Point& point, const Step& step) {
  const Index variables = std::ssize(point.x);
  Values forces = point.derivatives.combination_of_sizes(step.multipliers, variables);
  for (Index i = 0; i < variables; ++i)
    forces[i] += std::abs(step.multipliers[point.derivatives.rows() + i]);
  return forces;
}

Travel::Travel(const Point& start, Values scales)
    : start_(start.x),
      scales_(std::move(scales)),
      distances_(start.x.size()),
      lowest_(start.values[0]),
      highest_(lowest_) {}

void Travel::add(const Point& point) {
  for (Index i = 0; i < std::ssize(start_); ++i)
    distances_[i] = std::max(distances_[i], std::abs(point.x[i] - start_[i]));
  lowest_ = std::min(lowest_, point.values[0]);
  highest_ = std::max(highest_, point.values[0]);
}

/// A share of the distance always counts, since the scale may be far too short.
double Travel::ceiling(Index variable) const {
  return std::max(scales_[variable], 1e-5 * distances_[variable]);
}

Values Travel::spans() const {
  Values spans = distances_;
  for (Index i = 0; i < std::ssize(spans); ++i) spans[i] = std::min(spans[i], ceiling(i));
  return spans;
}

Values Travel::reach() const {
  Values reach = distances_;
  for (Index i = 0; i < std::ssize(reach); ++i) reach[i] = std::max(reach[i], scales_[i]);
  return reach;
}

Units Travel::units(const Point& point, const Step& step, const Values& curvatures) const {
  const Values forces = constraint_forces(point, step);
  Units units{.lengths = scales_, .objective = range()};
  for (Index i = 0; i < std::ssize(start_); ++i) {
    const double length =
        std::max(distances_[i], length_for(units.objective, forces[i], curvatures[i]));
    if (length > 0) units.lengths[i] = std::min(length, ceiling(i));
  }
  return units;
}

}  // namespace mlopt::smooth
