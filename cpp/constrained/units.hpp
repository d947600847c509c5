// What "small" means: a length for each variable, and a change in the objective.
//
// Neither comes from the size of x or of f, so shifting them changes no verdict. A search takes its
// units from how far it has come. A lone point takes them from a survey: see `survey.hpp`.
#pragma once

#include "constrained/problem.hpp"
#include "constrained/subproblem.hpp"

namespace mlopt::smooth {

struct Units {
  Values lengths;
  double objective = 0;
};

/// The t at which slope * t + curvature * t^2 is about `change`.
inline double length_for(double change, double slope, double curvature) {
  return change / (slope + std::sqrt(change * curvature));
}

/// For each variable, the sizes of the terms that the constraints add to the Lagrangian's gradient.
Values constraint_forces(const Point& point, const Step& step);

/// The ground that a search has covered.
///
/// A distant start makes distances that say nothing of the solution's surroundings. So a distance
/// counts in full only up to the variable's scale.
class Travel {
 public:
  Travel(const Point& start, Values scales);

  void add(const Point& point);
  [[nodiscard]] bool has_moved() const { return std::ranges::max(distances_) > 0; }
  [[nodiscard]] double range() const { return highest_ - lowest_; }
  /// Each variable's greatest distance from the start, as far as it counts.
  [[nodiscard]] Values spans() const;
  /// The larger of each variable's distance and its scale.
  [[nodiscard]] Values reach() const;

  /// The objective's unit is its range. A variable's length is its span, or else how far it would
  /// have to move to change the objective by that much. `curvatures` is the model's diagonal.
  [[nodiscard]] Units units(const Point& point, const Step& step, const Values& curvatures) const;

 private:
  [[nodiscard]] double ceiling(Index variable) const;

  Values start_;
  Values scales_;
  Values distances_;
  double lowest_;
  double highest_;
};

}  // namespace mlopt::smooth
