// One plane's objective, as a landscape for local search.
#pragma once

#include "core/quasi_newton.hpp"
#include "search/passes.hpp"

namespace mlopt {

struct PlaneObjective {
  MarginLoss loss;
  /// The weight of half the coefficients' squared norm.
  double penalty = 0;
  /// What the plane cannot change.
  double constant = 0;
  /// Whether multiples of a plane are as good as it is, so that it can be kept at norm 1.
  bool scale_free = false;
  /// A gain below this share of the value is negligible.
  double tolerance = 0;

  [[nodiscard]] double penalty_of(const Values& plane) const {
    return penalty / 2 * (inner(plane, plane) - (plane.back() * plane.back()));
  }
};

class PlaneLandscape final : public Landscape {
 public:
  PlaneLandscape(MarginPasses& passes, const PlaneObjective& objective, Values start,
                 Index evaluations = 0);

  void go_to(Values x) override;
  void search_line(const Direction& direction) override;
  double try_step(const Direction& direction, double step) override;
  void take_step() override;

  /// A smooth objective goes down quasi-Newton directions, which coordinates would need hundreds of
  /// cycles to match on correlated columns.
  void begin_cycle() override;
  void end_cycle() override;
  [[nodiscard]] bool has_corners() const override { return !objective_.loss.smooth(); }
  [[nodiscard]] double negligible(double gained) const override;
  [[nodiscard]] double floor() const override { return 0; }

  void shape(Direction& direction) const override;
  [[nodiscard]] Values perturbed(const Values& x, Random& random) const override;
  [[nodiscard]] Values fresh_start(Random& random) const override;

 private:
  void evaluate(Sloped& point);
  [[nodiscard]] Parabola penalty_along(const Direction& direction) const;
  void search_smooth_line(const Direction& direction);

  MarginPasses& passes_;
  PlaneObjective objective_;
  double start_norm_;
  /// For a smooth objective.
  Values gradient_;
  Metric metric_;
  Direction line_;
  LineMove tried_;
  /// Whether steps along lines have been taken since the last full evaluation.
  bool stepped_ = false;
};

}  // namespace mlopt
