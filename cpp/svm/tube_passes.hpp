// What linear support vector regression may ask of the rows.
//
// Planes are in a `Layout`'s order. The passes keep each row's prediction and its slope: minus its
// dual coefficient over its limit. With a `width` above 0, the loss is rounded over that distance
// about the remembered slopes, which is the augmented Lagrangian.
#pragma once

#include "core/layout.hpp"
#include "core/loss.hpp"
#include "core/matrix.hpp"
#include "core/random.hpp"
#include "svm/report.hpp"

namespace mlopt {

struct TubeSummary {
  /// The true loss, and its height above the tangents with the rows' slopes.
  double loss = 0;
  double slack = 0;
  /// The rows times their limits and slopes.
  Values gradient;
};

/// The first two derivatives along a line.
struct LineSlope {
  double slope = 0;
  double bend = 0;
};

class TubePasses {
 public:
  virtual ~TubePasses() = default;

  virtual void predict(const Values& plane) = 0;
  /// Finds the slopes and second derivatives at the predictions.
  virtual TubeSummary differentiate(double width) = 0;
  /// Makes those slopes the remembered ones.
  virtual void remember() = 0;
  /// The loss's Hessian there: its lower triangle, its diagonal, or its product with a vector.
  virtual Matrix hessian() = 0;
  virtual Values hessian_diagonal() = 0;
  virtual Values hessian_times(const Values& vector) = 0;

  /// Chooses the line for the next two.
  virtual void aim(const Values& direction) = 0;
  virtual LineSlope slope_at(double width, double step) = 0;
  virtual void advance(double step) = 0;

  /// One epoch of dual coordinate descent on the remembered slopes, which updates the plane. Its
  /// summary is from each row just before its step, and has no gradient.
  virtual TubeSummary sweep(Values& plane, Random& random) = 0;

  /// Makes the slopes feasible for the dual, and measures them afresh at the predictions.
  virtual TubeSummary certify() = 0;
  [[nodiscard]] virtual Values coefficients() const = 0;
};

struct TubeProblem {
  Table table;
  Layout layout;
  Loss loss;
  SupportProblem support;
  /// Of the targets.
  double spread = 1;
};

}  // namespace mlopt
