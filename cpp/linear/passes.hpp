// What the least-squares driver may ask of the rows.
#pragma once

#include <cstdint>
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

/// The most that rough moments change a shifted column, relative to its norm.
constexpr double rough_rounding = 5e-4;

enum class Precision : std::uint8_t {
  /// Means in float64, and the products of columns rounded by `rough_rounding`, which their
  /// `errors`
  /// leave out. They can only precondition.
  rough,
  plain,
  extended,
};

class LinearPasses {
 public:
  virtual ~LinearPasses() = default;

  /// Whether rough or plain moments would save much over the next precision up.
  [[nodiscard]] virtual bool worth_trying(Precision precision) const = 0;
  /// Every call uses the same shift.
  virtual Moments moments(Precision precision) = 0;
  /// Row t of `weights` multiplies the constant and the shifted features, and r is the shifted
  /// target t less that.
  virtual Residuals residuals(const Matrix& weights) = 0;
};

}  // namespace mlopt
