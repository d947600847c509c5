// The cross-products that determine a least-squares fit.
#pragma once

#include <algorithm>
#include <vector>

#include "core/double_double.hpp"

namespace mlopt {

/// The relative error of cross-products summed in float64, and in extended precision.
constexpr double plain_error = 0x1p-53;
constexpr double extended_error = 0x1p-100;

/// No fit needs the product of two different targets, so those are kept only among a few.
constexpr Index most_paired_targets = 64;

/// The width of `Moments::products`.
constexpr Index product_columns(Index features, Index targets) {
  return 1 + features + (targets <= most_paired_targets ? targets : 1);
}

/// Weighted sums of products of the variables 1, x - shift and y - shift, in that order.
struct Moments {
  Index rows = 0;
  /// For each column of X, its relative rounding: see `column_precision`.
  std::vector<double> precisions;
  /// For each variable. That of the constant is 0.
  std::vector<double> shift;
  /// A row for each variable, and a column for each or for those up to the first target. The
  /// leading square is symmetric. A row below it has its variable's own square in the last column.
  ExtendedMatrix products;
  /// The product of variables i and j is right to about `errors[i] * errors[j]`.
  std::vector<double> errors;

  [[nodiscard]] Index features() const { return std::ssize(precisions); }
  [[nodiscard]] Index variables() const { return std::ssize(shift); }
  [[nodiscard]] Index targets() const { return variables() - features() - 1; }
  [[nodiscard]] Extended weight() const { return products(0, 0); }

  /// The column that holds a variable's square.
  [[nodiscard]] Index own_column(Index variable) const {
    return std::min(variable, products.columns() - 1);
  }
  [[nodiscard]] Extended square(Index variable) const {
    return products(variable, own_column(variable));
  }

  /// The weighted mean of a variable, less its shift.
  [[nodiscard]] Extended offset(Index variable) const { return products(variable, 0) / weight(); }

  /// Whether the products are in extended precision, as small blocks give them unasked.
  [[nodiscard]] bool is_extended() const;

  /// For moments that come from outside: whether the shapes agree, and the values are possible.
  [[nodiscard]] bool is_valid() const;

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
