// The directions in which a rank-deficient fit does not change.
#pragma once

#include <memory>
#include <vector>

#include "linear/factors.hpp"

namespace mlopt {

class NullSpace {
 public:
  NullSpace(const NormalEquations& equations, const PivotedFactor& factor);

  /// The solution of least norm, in the user's units, that fits as `solution` does.
  [[nodiscard]] Coefficients shortest(Coefficients solution) const;

  /// Whether the data determine the sum of the coefficients times `weights`.
  [[nodiscard]] bool determines(const Coefficients& weights) const;

 private:
  /// One row for each dependent feature: itself, less its combination of the basis.
  ExtendedMatrix directions_;
  std::unique_ptr<PivotedFactor> gram_;
};

}  // namespace mlopt
