// Turns a point into its quadratic subproblem, and solves that.
#pragma once

#include "constrained/model.hpp"
#include "constrained/units.hpp"

namespace mlopt::smooth {

/// A broken row costs its price times a penalty, which starts at the first and grows when it must.
constexpr double first_penalty = 1e2;
constexpr double penalty_growth = 100;
constexpr double greatest_penalty = 1e10;

bool suits_dense_model(const Problem& problem);

class Planner {
 public:
  /// `scales` are rough lengths of the variables. They shape the first steps, and no verdict.
  Planner(Problem& problem, const Point& point, Values scales, double penalty);

  [[nodiscard]] const Values& scales() const { return scales_; }
  [[nodiscard]] const Subproblem& subproblem() const { return subproblem_; }
  [[nodiscard]] const Step& step() const { return step_; }
  [[nodiscard]] Model& model() const { return *model_; }
  /// A price for each row's violation that matches the objective's slope.
  [[nodiscard]] const Values& prices() const { return prices_; }

  /// Starts the model again, with a first step of about these lengths. The objective is taken to
  /// change by at least `least_change` over them.
  void restart(const Point& point, Values scales, double least_change = 0);

  /// The point must outlive the plan.
  void plan(const Point& point);
  /// The same, after the model has taken in the given Hessians for the last plan's multipliers.
  void plan_with_hessians(const Point& point, const Units& units);
  /// Measures the curvature along the constraints that have firm multipliers, and plans again.
  Measurement measure(const Point& point, const Units& units, const Values& reach);
  [[nodiscard]] const States& measured() const { return measured_; }
  /// Whether all those constraints are still in the working set, with multipliers like those that
  /// went into the Hessian.
  [[nodiscard]] bool measurement_applies() const;

  /// The least move from a trial point that puts the held constraints back on their limits. It uses
  /// the planned point's Jacobian.
  [[nodiscard]] Values correction(const Point& trial, const States& held) const;

  /// Whether the step adds to the violation although the penalty can rise no further.
  [[nodiscard]] bool gives_up_feasibility() const;
  /// Marks the bounds that a trial point has reached as places where a function is not finite.
  /// Steps then go only most of the way to them. Returns whether any is new.
  bool avoid_bounds(const Values& from, const Values& trial);
  /// The end of the whole step, exactly on the bounds that it reaches.
  [[nodiscard]] Values destination(const Values& x) const;

  /// The limits of the rows and the bounds, as changes from a point.
  [[nodiscard]] Box limits_from(const Point& point) const;

 private:
  [[nodiscard]] Box reachable_from(const Point& point) const;
  void set_prices(const Point& point);
  void linearise(const Point& point);
  /// Also chooses the constraints to measure along.
  Curvature curvature_at(const Point& point, const Units& units, const Values& reach);
  [[nodiscard]] double force_of_rows() const;
  void solve();
  void solve_at_penalty();
  [[nodiscard]] double priced_violation(const Values& step) const;

  Problem& problem_;
  std::unique_ptr<Model> model_;
  Values scales_;
  Subproblem subproblem_{};
  Step step_;
  States measured_;
  /// The lengths of the last measurement, and the least total force of the rows that it holds for.
  Values measured_lengths_;
  double least_force_ = 0;
  /// The objective's change over the scales, at the start.
  double first_slope_ = 1;
  Values prices_;
  double least_penalty_;
  /// Each row's cap is its price times this.
  double penalty_;
  /// For each bound, the share of the way to it that a step may go.
  Box approach_;
};

}  // namespace mlopt::smooth
