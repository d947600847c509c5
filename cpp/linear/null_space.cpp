#include "linear/null_space.hpp"

#include <numeric>

#include "linear/kernels.hpp"

namespace mlopt {

NullSpace::NullSpace(const NormalEquations& equations, const PivotedFactor& factor)
    : directions_(std::ssize(factor.dependent()), equations.features()) {
  const Index count = directions_.rows();
  for (Index row = 0; row < count; ++row) {
    const Index feature = factor.dependent()[row];
    const Coefficients weights = factor.combination(feature);
    directions_.set(row, feature, {.high = 1});
    for (const Index other : factor.basis()) {
      // A part below the noise is no dependence, and in small units it would look like a large one.
      if (std::abs(weights[other].high) * equations.norm(other) > equations.noise(feature) / 8) {
        directions_.set(row, other, -weights[other]);
      }
    }
  }
  const auto gram = [&](Index i, Index j) {
    return linear_kernels().dot(directions_.row(i), directions_.row(j), directions_.columns());
  };
  std::vector<double> noise(count);
  std::vector<Index> all(count);
  std::iota(all.begin(), all.end(), 0);
  for (const Index row : all) noise[row] = 4 * std::sqrt(extended_error * gram(row, row).high);
  gram_ = std::make_unique<PivotedFactor>(gram, std::move(noise), all);
}

Coefficients NullSpace::shortest(Coefficients solution) const {
  Coefficients overlaps(directions_.rows());
  for (Index row = 0; row < directions_.rows(); ++row) {
    for (Index i = 0; i < directions_.columns(); ++i)
      overlaps[row] = overlaps[row] + (directions_(row, i) * solution[i]);
  }
  const Coefficients amounts = gram_->solve(overlaps);
  for (Index row = 0; row < directions_.rows(); ++row) {
    for (Index i = 0; i < directions_.columns(); ++i)
      solution[i] = solution[i] - (amounts[row] * directions_(row, i));
  }
  return solution;
}

bool NullSpace::determines(const Coefficients& weights) const {
  for (Index row = 0; row < directions_.rows(); ++row) {
    double sum = 0;
    double size = 0;
    for (Index i = 0; i < directions_.columns(); ++i) {
      sum += directions_.high[row][i] * weights[i].high;
      size += std::abs(directions_.high[row][i] * weights[i].high);
    }
    if (std::abs(sum) > 1e-6 * size) return false;
  }
  return true;
}

}  // namespace mlopt
