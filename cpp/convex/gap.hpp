// The duality gap, from the conjugates of the loss and of the penalty.
//
// Let u be any slopes for the rows, g = sum(c u x), and let sum(c u) = 0 if there is an intercept.
// By Fenchel and Young, the objective at w is above its least value by no more than
//
//   sum_i c_i [loss(z_i) + loss*(u_i) - u_i z_i]  +  sum_j [R(w_j) + R*(-g_j) + g_j w_j].
//
// The first sum is the passes' slack. Slopes that break a condition are shrunk towards 0, which is
// in every conjugate's domain: by side until they balance, and then all alike until R* is finite.
// By convexity, shrinking them by up to a share e adds at most e times the loss to the slack, and
// moves g_j by at most e sum|c u x_j|.
//
// A g_j is known only to the rounding of that same sum and of the cells themselves, and is taken to
// be anywhere within that. So the bound is exact for a table that differs from X by rounding: by
// half a unit in each cell's last place, and by 2^-46 of its distance from the column's centre.
// Columns that only rounding tells apart thus count as collinear.
#pragma once

#include <functional>

#include "convex/passes.hpp"

namespace mlopt {

struct Assessment {
  double objective = 0;
  double gap = 0;
  /// What the gap would be if the slopes balanced, and the `shares` that would make them.
  double balanced_gap = 0;
  Values shares;
  /// How well each column's g_j is known.
  Values roundings;
  /// The loss of predictions that miss by their own rounding. No smaller objective means anything.
  double resolution = 0;
};

/// The best model and the best lower bound so far, which may come from different points.
class Incumbent {
 public:
  /// The objective and the columns' centres must outlive it.
  Incumbent(const Objective& objective, const Values& centres, double tolerance)
      : objective_(objective), centres_(centres), tolerance_(tolerance) {}

  /// `evaluate(shares)` is called again if balanced slopes would prove the point. Returns the
  /// point's own assessment.
  Assessment consider(const ModelPoint& point, const LossSummary& summary,
                      const std::function<LossSummary(const Values&)>& evaluate);

  /// For want of a bound.
  void take_estimate(double gap) { gap_ = std::min(gap_, gap); }

  [[nodiscard]] const Values& model() const { return model_; }
  [[nodiscard]] double objective() const { return value_; }
  [[nodiscard]] double gap() const { return gap_; }
  [[nodiscard]] double tolerance() const { return tolerance_; }
  [[nodiscard]] double allowed_gap() const { return tolerance_ * value_; }
  [[nodiscard]] bool proved() const { return gap_ <= allowed_gap() && std::isfinite(gap_); }
  /// For a solver that can get no further.
  [[nodiscard]] bool proved_to_rounding() const { return gap_ <= allowed_gap() + resolution_; }
  /// Each row's c u at the best bound, if the passes keep them.
  [[nodiscard]] const Values& row_slopes() const { return row_slopes_; }

 private:
  void record(const ModelPoint& point, const LossSummary& summary, const Assessment& found);

  const Objective& objective_;
  const Values& centres_;
  double tolerance_;
  Values model_;
  double value_ = HUGE_VAL;
  double lower_bound_ = -HUGE_VAL;
  double gap_ = HUGE_VAL;
  double resolution_ = 0;
  Values row_slopes_;
};

}  // namespace mlopt
