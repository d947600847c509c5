// The losses that the gradient learners and support vector regression share.
#pragma once

#include <limits>

namespace mlopt {

/// A function of a residual r: the prediction less the target or, if it `classifies`, the margin
/// less `anchor`. Unless it is logistic, its slope is r less a dead zone, over `softness`, kept
/// within two bounds. That covers the squared, Huber, epsilon-insensitive and hinge losses.
struct Loss {
  bool classifies = false;
  bool logistic = false;
  double anchor = 0;
  double dead_zone = 0;
  double softness = 1;
  double least_slope = -std::numeric_limits<double>::infinity();
  double greatest_slope = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool smooth() const { return logistic || softness > 0; }
};

}  // namespace mlopt
