// What the search for a classifier may ask of the rows.
//
// A plane has a coefficient for each scaled column and then an intercept. With more than two
// classes there is one for each, and the passes see one of them at a time with the others fixed.
#pragma once

#include <cstdint>

#include "core/metric.hpp"
#include "search/landscape.hpp"

namespace mlopt {

/// A function of a row's margin m.
struct MarginLoss {
  enum class Kind : std::uint8_t {
    count,
    hinge,
    hinge_and_count,
    /// 1 / (1 + e^m).
    sigmoid,
    /// log(1 + e^-m), with far-off rows weighted down.
    robust_logistic,
    /// The hinge, with its corner rounded over about `rounding`.
    rounded_hinge,
  };

  Kind kind = Kind::count;
  double rounding = 1;

  [[nodiscard]] bool counts() const { return kind == Kind::count || kind == Kind::hinge_and_count; }
  [[nodiscard]] bool hinges() const { return kind == Kind::hinge || kind == Kind::hinge_and_count; }
  [[nodiscard]] bool smooth() const { return !counts() && !hinges(); }
};

/// The penalty's change along a line: slope t + curvature t^2 / 2.
struct Parabola {
  double slope = 0;
  double curvature = 0;

  double operator()(double step) const { return step * (slope + (curvature * step / 2)); }
};

struct LineMove {
  double step = 0;
  double change = 0;
};

class MarginPasses {
 public:
  virtual ~MarginPasses() = default;

  /// A scaled column is (x - centre) / scale.
  [[nodiscard]] virtual const Values& centres() const = 0;
  [[nodiscard]] virtual const Values& scales() const = 0;
  /// Sums over the rows are in units of the mean weight.
  [[nodiscard]] virtual double mean_weight() const = 0;
  /// The values that one pass reads.
  [[nodiscard]] virtual Index stored_values() const = 0;

  /// For more than two classes: fixes a class's plane.
  virtual void fix_plane(Index label, const Values& plane) = 0;
  /// Makes the passes those of a class's plane. Returns the part of the loss that it cannot change.
  virtual double focus(Index label, MarginLoss loss) = 0;

  /// The summed loss, and its gradient if that is wanted. The other passes start from this plane.
  virtual double evaluate(MarginLoss loss, const Values& plane, Values* gradient) = 0;
  /// A positive stand-in for a smooth loss's Hessian, with the penalty's added.
  virtual Metric curvature(MarginLoss loss, double penalty) = 0;

  /// Chooses the line for the next three.
  virtual void aim(const Direction& direction) = 0;
  virtual double change_at(MarginLoss loss, double step) = 0;
  /// The least point of a loss that is not smooth, plus the penalty.
  virtual LineMove least_point(MarginLoss loss, Parabola penalty) = 0;
  virtual void advance(double step) = 0;
};

}  // namespace mlopt
