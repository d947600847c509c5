// The losses of linear models. kernels/losses.hpp computes them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace mlopt {

/// A function of a residual r: the prediction less the target or, if it `classifies`, the margin
/// less `anchor`. Its infimum is 0.
struct Loss {
  enum class Shape : std::uint8_t {
    /// Its slope is r less a dead zone, over `softness`, kept within two bounds. That covers the
    /// squared, Huber, epsilon-insensitive and hinge losses.
    piecewise,
    logistic,
    /// The cross-entropy of one score for each class.
    softmax,
  };

  Shape shape = Shape::piecewise;
  bool classifies = false;
  double anchor = 0;
  double dead_zone = 0;
  double softness = 1;
  double least_slope = -HUGE_VAL;
  double greatest_slope = HUGE_VAL;

  [[nodiscard]] bool piecewise() const { return shape == Shape::piecewise; }
  [[nodiscard]] bool smooth() const { return softness > 0; }
  [[nodiscard]] double steepest() const { return std::max(-least_slope, greatest_slope); }
};

/// How scores become probabilities. Beyond two classes, the first two are scaled to sum to 1.
enum class Link : std::uint8_t { modified_huber, logistic, softmax };

}  // namespace mlopt
