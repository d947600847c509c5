// What the least-squares driver may ask of the rows.
#pragma once

#include <vector>

#include "linear/moments.hpp"

namespace mlopt {

/// Sums over the rows for one residual r of each target.
struct Residuals {
  /// Targets by variables: the weighted products of r with the constant and the shifted features.
  Matrix gradients;
  /// For each target, the weighted sum of r squared.
  std::vector<double> squares;
};

class LinearPasses {
 public:
  virtual ~LinearPasses() = default;

  /// Whether extended precision costs too little more to be worth avoiding.
  [[nodiscard]] virtual bool extended_is_cheap() const = 0;
  /// Every call uses the same shift.
  virtual Moments moments(bool extended) = 0;
  /// Row t of `weights` multiplies the constant and the shifted features, and r is the shifted
  /// target t less that.
  virtual Residuals residuals(const Matrix& weights) = 0;
};

}  // namespace mlopt
