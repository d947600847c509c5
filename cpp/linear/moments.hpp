// The cross-products that determine a least-squares fit.
#pragma once

#include <vector>

#include "core/double_double.hpp"

namespace mlopt {

/// The relative error of cross-products summed in float64, and in extended precision.
constexpr double plain_error = 0x1p-53;
constexpr double extended_error = 0x1p-100;

/// Weighted sums of products of the variables 1, x - shift and y - shift, in that order.
struct Moments {
  Index rows = 0;
  /// For each column of X, the relative rounding of the type that it came in.
  std::vector<double> precisions;
  /// For each variable. That of the constant is 0.
  std::vector<double> shift;
  ExtendedMatrix products;
  /// Entry (i, j) of the products is right to about `errors[i] * errors[j]`.
  std::vector<double> errors;

  [[nodiscard]] Index features() const { return std::ssize(precisions); }
  [[nodiscard]] Index variables() const { return std::ssize(shift); }
  [[nodiscard]] Index targets() const { return variables() - features() - 1; }
  [[nodiscard]] Extended weight() const { return products(0, 0); }

  /// The weighted mean of a variable, less its shift.
  [[nodiscard]] Extended offset(Index variable) const { return products(0, variable) / weight(); }

  /// For merged moments, whose parts could not tell that a column's squares underflow throughout.
  void refuse_tiny_variables() const;

  /// What `translate` needs to centre every variable but the constant.
  [[nodiscard]] std::vector<Extended> steps_to_means() const;

  /// Changes the products and errors to those of `variable + steps[variable]`. Leaves `shift`.
  void translate(const std::vector<Extended>& steps);
};

/// The moments of both sets of rows, which have the same variables.
Moments merge(Moments left, Moments right);

}  // namespace mlopt
