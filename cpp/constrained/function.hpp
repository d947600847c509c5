// A user's function, and the limits on its values and on the variables.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "constrained/sparse_rows.hpp"

namespace mlopt::smooth {

/// The spacing of float64 numbers, relative to their size.
constexpr double rounding = std::numeric_limits<double>::epsilon();

/// The objective, or a group of constraints. Derivatives that it lacks are empty.
struct Function {
  Index size = 1;
  std::function<Values(const Values& x)> values;
  /// May be empty. For a function with one value: its value at each of several points, in one call.
  std::function<Values(const std::vector<Values>& points)> batch;
  /// Appends a row for each value.
  std::function<void(const Values& x, SparseRows& rows)> jacobian;
  /// The sum of the values' Hessians, each times its weight. Both triangles are filled.
  std::function<SparseRows(const Values& x, const Values& weights)> hessian;
  bool linear = false;
  /// `jacobian` only hands over what the last call of `values` computed.
  bool paired = false;
};

Function linear_function(SparseRows matrix);

struct Box {
  Values lower;
  Values upper;

  [[nodiscard]] Values clipped(Values x) const {
    for (Index i = 0; i < std::ssize(x); ++i) x[i] = std::clamp(x[i], lower[i], upper[i]);
    return x;
  }
  [[nodiscard]] double violation(Index i, double value) const {
    return std::max({lower[i] - value, value - upper[i], 0.0});
  }
  /// A step from `value` of up to `length` that stays inside, upwards if there is room.
  [[nodiscard]] double inward(Index i, double value, double length) const {
    const double above = upper[i] - value;
    const double below = value - lower[i];
    return above >= std::min(length, below) ? std::min(length, above) : -std::min(length, below);
  }
};

inline bool all_finite(const Values& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// The largest entry of a step, in units of each variable's length.
inline double extent(const Values& step, const Values& lengths) {
  double largest = 0;
  for (Index i = 0; i < std::ssize(step); ++i)
    largest = std::max(largest, std::abs(step[i]) / lengths[i]);
  return largest;
}

inline Values scaled(Values values, double factor) {
  rescale(values, factor);
  return values;
}

}  // namespace mlopt::smooth
