// How far to go along a Newton step. It uses slopes alone, which keep their digits long after the
// objective's changes are lost to rounding.
#pragma once

#include "convex/passes.hpp"

namespace mlopt {

/// The smoothed objective along a direction from a point.
class Line {
 public:
  /// The point and the direction must outlive it. `doubt` is added to every slope.
  Line(const Objective& objective, const ModelPoint& start, const Values& direction,
       double doubt = 0);

  /// The slope of all but the loss and the ridge. Up to length 1 it is that of the lasso's chord,
  /// which lies above the lasso and has no corners.
  [[nodiscard]] double fixed_slope() const { return fixed_slope_; }

  /// A length at which little of the first slope, minus `promise`, is left. The passes must be at
  /// the start.
  double search(ConvexPasses& passes, double promise) const;
  /// The same if the first slope is not known. It is 0 if the line leads uphill.
  double search(ConvexPasses& passes) const;

  /// Whether the loss falls for ever along the line, as when it separates some rows from the rest.
  bool is_endless(ConvexPasses& passes) const;

 private:
  [[nodiscard]] LineSlope slope_at(ConvexPasses& passes, double length) const;
  double refine(ConvexPasses& passes, double promise) const;

  const Values& direction_;
  LineSlope ridge_;
  double fixed_slope_ = 0;
  /// Past length 1, the chord holds only until a coefficient reaches 0.
  double longest_ = HUGE_VAL;
};

}  // namespace mlopt
