// A function that can only be evaluated, as a landscape for local search.
#pragma once

#include <functional>

#include "constrained/function.hpp"
#include "core/matrix.hpp"
#include "search/landscape.hpp"

namespace mlopt {

struct BoundedFunction {
  /// A value for each point.
  std::function<Values(const std::vector<Values>&)> function;
  smooth::Box bounds;
};

/// Points outside the bounds are moved onto them. NaN counts as infinity, and so does every point
/// once the evaluations are spent.
class FunctionLandscape final : public Landscape {
 public:
  FunctionLandscape(const BoundedFunction& problem, const Values& start, Index max_evaluations);

  [[nodiscard]] const BoundedFunction& problem() const { return problem_; }
  /// The size of a large move in each variable.
  [[nodiscard]] const Values& scales() const { return scales_; }
  /// Whether the walker is within this share of the scales from x.
  [[nodiscard]] bool is_near(const Values& x, double share) const;
  [[nodiscard]] bool diverged() const;
  [[nodiscard]] bool can_go_on() const { return evaluations_ < max_evaluations_ && !diverged(); }

  /// Evaluates the points in one call, and goes to the best if it is better than here.
  Values visit(std::vector<Values> points);
  /// Goes to a point whose value is known.
  void return_to(const Location& location) { here_ = location; }
  /// Whether the changes from moving two sets of variables nearly add up.
  bool seems_separable(Random& random);
  /// Moves one coordinate at a time to another valley and settles it there, until each has failed
  /// `patience` times in a row. That costs a line search, where a perturbation costs a descent.
  void hop_coordinates(Index patience, Random& random);

  /// From now on, coordinate descents go on to the last digits.
  void tighten() { tolerance_ = 1e-10; }
  /// Lets perturbations follow a covariance U'U of the variables in their scales.
  void learn_shape(Matrix upper) { shape_ = std::move(upper); }
  /// Perturbations grow while they fail to leave their valley.
  void note_perturbation(bool left_the_valley);

  void go_to(Values x) override;
  void search_line(const Direction& direction) override;
  double try_step(const Direction& direction, double step) override;
  void take_step() override { here_ = tried_; }
  [[nodiscard]] double negligible(double gained) const override;
  [[nodiscard]] double floor() const override;
  void shape(Direction& direction) const override;
  [[nodiscard]] Values perturbed(const Values& x, Random& random) const override;
  [[nodiscard]] Values fresh_start(Random& random) const override;

 private:
  /// Moves the points into the bounds, and returns their values.
  Values evaluate(std::vector<Values>& points);
  Location evaluated(Values x);

  const BoundedFunction& problem_;
  Values start_;
  Index max_evaluations_;
  Values scales_;
  /// The first step of the next line search along each coordinate, and along other directions.
  Values strides_;
  double mixed_stride_ = 0.1;
  Location tried_;
  double tolerance_ = 1e-4;
  /// Empty until one is learnt.
  Matrix shape_;
  /// The shortest perturbation, in scales.
  double least_leap_;
};

}  // namespace mlopt
