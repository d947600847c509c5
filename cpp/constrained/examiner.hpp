// The evidence that a search has reached a minimum, for every solver of smooth problems.
//
// A quasi-Newton step can be small only because the model is wrong, and any step can be small only
// because the start was far off. So a point is accepted on three grounds together:
//
// 1. Its Newton step, from measured curvature, is small beside the ground that has been covered.
// 2. No direction of negative curvature leads to a better point.
// 3. That step's gain is lost in the functions' noise, or an earlier forecast has come true.
//
// The third needs no units. A small Newton step forecasts that only its gain G is left. Near a
// minimum, the objective then moves by no more than that while the gains fall to tol * G, usually
// in one step. In a curved valley or at a corner they do not fall. Deuflhard, Newton Methods for
// Nonlinear Problems (2004), section 2.1, tests a step by the next one likewise.
#pragma once

#include <optional>

#include "constrained/certificate.hpp"

namespace mlopt::smooth {

class Examiner {
 public:
  /// The planner must outlive it.
  Examiner(Problem& problem, Planner& planner, const Point& start, double tol);

  /// Each of these leaves the planner with a plan for the point, and judges that.
  void plan(const Point& point);
  void plan_with_hessians(const Point& point);
  /// Measures the curvature. Returns a better point if that shows one.
  std::optional<Point> examine(Point& point);

  [[nodiscard]] bool feasible() const;
  /// Whether broken rows lower the objective noticeably, as just outside a cusp.
  [[nodiscard]] bool profits_from_violation() const;
  /// Whether the step is so small that only a measurement can tell more.
  [[nodiscard]] bool wants_evidence() const;
  /// The first ground.
  [[nodiscard]] bool has_small_newton_step() const { return has_evidence() && size_ <= tol_; }
  /// Whether the point minimises the merit function. It may still be infeasible.
  [[nodiscard]] bool settled() const { return has_small_newton_step() && confirmed_; }
  [[nodiscard]] Certificate certificate(const Point& point) const;

  /// Updates the model, unless the evidence still holds at the new point.
  void note_step(const Point& from, const Point& to);
  /// For a point that the planner's step did not lead to.
  void note_visit(const Point& to);
  /// Notes that a step gained more than the noise.
  void note_progress();
  /// For a search that is stuck. It asks for a new measurement, and from then on a gain that is
  /// lost in the noise counts as none. Returns false when there is no more to learn.
  bool look_closer(Point& point);

 private:
  /// A small Newton step's claim that only `gain` is left.
  struct Forecast {
    double gain;
    double objective;
  };

  /// Where the curvature was measured.
  struct Evidence {
    Values x;
    /// How many more steps it may serve.
    int steps_left;
    bool convex;
  };

  [[nodiscard]] bool has_evidence() const;
  [[nodiscard]] double unseen_gain(const Point& point, const Step& step) const;
  [[nodiscard]] double vanishing_gain() const;
  [[nodiscard]] bool is_lost(const Step& step, const Point& point, const Gain& gain) const;
  [[nodiscard]] double size_of(const Step& step, const Point& point) const;
  void judge(const Point& point);
  bool confirm(const Point& point);
  void refute_forecast(const Point& point);
  void update_model(const Point& from, const Point& to);

  Problem& problem_;
  Planner& planner_;
  double tol_;
  /// Since the start, and since a forecast was last refuted.
  Travel whole_travel_;
  Travel travel_;
  Units units_;
  double size_ = HUGE_VAL;
  bool confirmed_ = false;
  std::optional<Evidence> evidence_;
  std::optional<Forecast> forecast_;
  /// How often a point that seemed to be a minimum has proved not to be.
  int refutations_ = 0;
  int measurements_ = 0;
  Index unmeasured_steps_ = 0;
  bool measurement_due_ = false;
  /// The calls of `look_closer` since the search last made steady progress.
  int closer_looks_ = 0;
  int good_steps_ = 0;
  /// The objective at the last point that was left along negative curvature.
  double escaped_from_ = HUGE_VAL;
};

}  // namespace mlopt::smooth
