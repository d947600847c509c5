// What the least-squares driver may ask of the rows.
#pragma once

#include <cstdint>
#include <vector>

#include "linear/moments.hpp"

namespace mlopt {

/// Sums over the rows for each of some residuals r.
struct Residuals {
  /// A row for each: the weighted products of r with the constant and the shifted features.
  Matrix gradients;
  /// For each, the weighted sum of r squared.
  std::vector<double> squares;
};

/// The most that rough moments change a shifted column, relative to its norm.
constexpr double rough_rounding = 5e-4;

enum class Precision : std::uint8_t {
  /// Means in float64, and the products of columns rounded by `rough_rounding`, which their
  /// `errors` leave out. They can only precondition, and do not tell whole numbers from others. A
  /// column past float32's range has an error
  /// that is not finite.
  rough,
  plain,
  extended,
};

class LinearPasses {
 public:
  virtual ~LinearPasses() = default;

  /// Whether rough or plain moments would save much over the next precision up.
  [[nodiscard]] virtual bool worth_trying(Precision precision) const = 0;
  virtual Moments moments(Precision precision) = 0;
  /// Each row of `combinations` multiplies the constant and the features, as the last moments
  /// shifted them, and gives one residual. With `of_targets` there is a row for each target, and
  /// its residual has the shifted target added.
  virtual Residuals residuals(const Matrix& combinations, bool of_targets) = 0;
};

}  // namespace mlopt
