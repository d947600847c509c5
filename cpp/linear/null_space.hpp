// The directions in which a rank-deficient fit does not change.
#pragma once

#include <memory>
#include <vector>

#include "linear/factors.hpp"
#include "linear/passes.hpp"

namespace mlopt {

class NullSpace {
 public:
  NullSpace(const NormalEquations& equations, const PivotedFactor& factor);

  /// For float64 moments, which cannot tell a dependence from a near one. Refines the directions
  /// against the rows, and returns whether no more than the data's noise is left along each.
  bool confirm(LinearPasses& passes);

  [[nodiscard]] bool is_confirmed() const { return confirmed_; }

  /// Prepares for `shortest`. Each direction is right to `accuracy`, with the columns scaled.
  void factorise(double accuracy);

  /// The solution of least norm, in the user's units, that fits as `solution` does.
  [[nodiscard]] Coefficients shortest(Coefficients solution) const;

  /// A sample of how far the directions' errors move such a solution, with the columns scaled.
  [[nodiscard]] double error_of_shortest(const Coefficients& solution) const;

  /// Whether the data determine the sum of the coefficients times `weights`.
  [[nodiscard]] bool determines(const Coefficients& weights) const;

 private:
  /// Subtracts `weights` of the basis from a direction.
  void subtract(Index row, const Coefficients& weights, double least_part);
  void separate_directions(double negligible);
  [[nodiscard]] double scaled_length(Index row) const;
  /// Subtracts the combination of the directions that has these products with them.
  void remove(const Coefficients& overlaps, Coefficients& solution) const;

  const NormalEquations& equations_;
  const PivotedFactor& factor_;
  /// One row for each dependent feature: itself, less its combination of the basis.
  ExtendedMatrix directions_;
  std::unique_ptr<PivotedFactor> gram_;
  bool confirmed_ = false;
  double accuracy_ = 0;
};

}  // namespace mlopt
