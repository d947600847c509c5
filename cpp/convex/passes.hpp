// What the solvers of convex linear models may ask of the rows.
//
// The passes know the loss and not the penalty. A model holds, for each output, the coefficients of
// the centred columns and then the intercept. Column number `columns` is the intercept's. Every
// answer is a sum over the rows, or a list, so the answers of blocks of rows can be merged.
#pragma once

#include <cstdint>
#include <vector>

#include "convex/problem.hpp"
#include "core/random.hpp"

namespace mlopt {

/// How a piecewise loss is presented to Newton's method.
struct Smoothing {
  /// In the place of the loss's own, and no less. It rounds the corners: the Moreau envelope.
  double softness = 0;
  /// A row on a straight part has this share of the curvature of the nearest curved part, over
  /// (1 + d)^2. Here d is its distance, in the change of residual that `typical_slope` takes. A
  /// barrier would give the same shape. It warns the step of corners ahead, in any units.
  double damping = 0;
  double typical_slope = 1;
};

struct ModelPoint {
  Values model;
  /// Empty, or a small addition to the model. Its predictions are added to the residuals, so that
  /// steps below the rounding of the model and of its predictions still count.
  Values correction;
  Smoothing smoothing;

  [[nodiscard]] double operator[](Index i) const {
    return correction.empty() ? model[i] : model[i] + correction[i];
  }
};

/// The rows' slopes u_i are a point of the dual problem. All of these are weighted by the c_i.
struct LossTotals {
  double weight = 0;
  double loss = 0;
  double smoothed_loss = 0;
  /// The loss's height above the tangents with those slopes: its part of the duality gap.
  double slack = 0;
  double squared_slopes = 0;
  /// Unweighted: the rows that have any curvature.
  double curved_rows = 0;
};

struct LossSummary {
  LossTotals totals;
  /// The sum of c u x.
  Values gradient;
  /// The sum of |c u x| for each column, with the greatest of a row's slopes.
  Values magnitudes;
  /// Sides by sides. For the softmax, entry (k, l) sums the probabilities of class l over the rows
  /// of class k. Otherwise (0, 1) sums the positive slopes, and (1, 0) the sizes of the negative.
  Values flows;
  /// Each row's c u, if the passes were asked to keep them.
  Values row_slopes;
};

/// The smoothed loss's first two derivatives along a line.
struct LineSlope {
  double slope = 0;
  double curvature = 0;
};

/// Some columns, on some of the rows that have curvature, in compressed sparse column form.
struct ColumnBlock {
  std::vector<Index> starts;
  std::vector<std::int32_t> rows;
  Values values;
  Values weights;
  /// Rows by outputs: the loss's second derivative, or the softmax's probabilities.
  Values curvatures;
};

struct PassOptions {
  /// How many values may be kept for each row and output, to save working them out again.
  Index cached_lines = 0;
  bool keep_slopes = false;
};

class ConvexPasses {
 public:
  virtual ~ConvexPasses() = default;

  /// Sets the point that the others are about. It reads no rows.
  virtual void move_to(const ModelPoint& point) = 0;
  /// `shares` is empty, or has a factor from 0 to 1 on the slopes of each side's rows.
  virtual LossSummary evaluate(const Values& shares) = 0;

  /// On some columns, in ascending order: the lower triangle of a square matrix that has them for
  /// each output in turn. Rows with less than `thinning` times the mean curvature are sampled, in
  /// proportion to theirs. With 0 it is exact.
  virtual Values hessian(const std::vector<Index>& columns, double thinning) = 0;
  virtual Values hessian_diagonal() = 0;
  virtual Values hessian_times(const Values& vector) = 0;
  virtual std::vector<ColumnBlock> column_blocks(const std::vector<Index>& columns) = 0;

  /// Sets the direction of the line from the point. It reads no rows.
  virtual void aim(const Values& direction) = 0;
  virtual LineSlope slope_at(double step) = 0;
};

/// Dual coordinate descent, for a piecewise loss with a ridge. It keeps a slope for each row, so
/// only rows in memory have it.
class DualPasses {
 public:
  virtual ~DualPasses() = default;

  /// One epoch, which updates the slopes and their model. The loss and the slack that it returns
  /// are from each row just before its step.
  virtual LossTotals sweep(Random& random) = 0;
  [[nodiscard]] virtual Values model() const = 0;
  [[nodiscard]] virtual double penalty() const = 0;
  /// At that model, with those slopes.
  virtual LossSummary evaluate(const Values& shares) = 0;
};

}  // namespace mlopt
