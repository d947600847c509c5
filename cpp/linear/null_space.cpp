#include "linear/null_space.hpp"

#include <numeric>

#include "linear/kernels.hpp"

namespace mlopt {

NullSpace::NullSpace(const NormalEquations& equations, const PivotedFactor& factor)
    : equations_(equations),
      factor_(factor),
      directions_(std::ssize(factor.dependent()), equations.features()) {
  for (Index row = 0; row < directions_.rows(); ++row) {
    const Index feature = factor.dependent()[row];
    directions_.set(row, feature, {.high = 1});
    subtract(row, factor.combination(feature), equations.noise(feature) / 8);
  }
  factorise();
}

void NullSpace::subtract(Index row, const Coefficients& weights, double least_part) {
  for (const Index other : factor_.basis()) {
    // A part below the noise is no dependence, and in small units it would look like a large one.
    const Extended part = directions_(row, other) - weights[other];
    directions_.set(row, other,
                    std::abs(part.high) * equations_.norm(other) > least_part ? part : Extended{});
  }
}

bool NullSpace::confirm(LinearPasses& passes) {
  const Index features = equations_.features();
  for (int pass = 0; pass < 3; ++pass) {
    Matrix combinations(directions_.rows(), 1 + features + equations_.targets());
    std::vector<double> allowed(directions_.rows());
    for (Index row = 0; row < directions_.rows(); ++row) {
      for (Index i = 0; i < features; ++i) {
        const double part = directions_.high[row][i];
        directions_.low[row][i] = 0;
        combinations[row][1 + i] = part;
        combinations[row][0] += part * equations_.step(i).high;
        allowed[row] += std::pow(part * equations_.data_noise(i), 2);
      }
    }
    const Residuals residuals = passes.residuals(combinations);
    bool confirmed = true;
    for (Index row = 0; row < directions_.rows(); ++row) {
      confirmed = confirmed && residuals.squares[row] <= allowed[row];
      subtract(row, factor_.solve(equations_.centred(residuals.gradients[row])),
               equations_.data_noise(factor_.dependent()[row]) / 8);
    }
    if (confirmed) {
      factorise();
      return true;
    }
  }
  return false;
}

void NullSpace::factorise() {
  const Index count = directions_.rows();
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
