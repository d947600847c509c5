#include "linear/null_space.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/interrupt.hpp"
#include "core/random.hpp"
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
  const CentredMoments& moments = equations_.moments();
  const Index features = moments.features();
  for (int pass = 0; pass < 3 && !confirmed_; ++pass) {
    Matrix combinations(directions_.rows(), 1 + features);
    std::vector<double> allowed(directions_.rows());
    for (Index row = 0; row < directions_.rows(); ++row) {
      for (Index i = 0; i < features; ++i) {
        const double part = directions_.high[row][i];
        directions_.low[row][i] = 0;
        combinations[row][1 + i] = part;
        combinations[row][0] += part * moments.steps().high[i];
        allowed[row] += std::pow(part * moments.data_noise(i), 2);
      }
    }
    const Residuals residuals = passes.residuals(combinations, false);
    confirmed_ = true;
    for (Index row = 0; row < directions_.rows(); ++row) {
      confirmed_ = confirmed_ && residuals.squares[row] <= allowed[row];
      subtract(row, factor_.solve(moments.centred(residuals.gradients[row])),
               moments.data_noise(factor_.dependent()[row]) / 8);
    }
  }
  return confirmed_;
}

/// In the user's units a column of small values has large parts, and could dominate every direction
/// so that rounding makes them parallel. Gauss-Jordan elimination leaves it in only one.
void NullSpace::separate_directions(double negligible) {
  const Index features = directions_.columns();
  const auto magnitude = [](double part) { return std::abs(part); };
  std::vector<double> before(features);
  for (Index row = 0; row < directions_.rows(); ++row) {
    const double* const parts = directions_.high[row];
    const Index pivot = std::ranges::max_element(parts, parts + features, {}, magnitude) - parts;
    // Its own feature is in no other direction.
    if (std::abs(parts[pivot]) <= 16 * std::abs(parts[factor_.dependent()[row]])) continue;
    for (Index other = 0; other < directions_.rows(); ++other) {
      if (other == row || directions_.high[other][pivot] == 0) continue;
      std::copy_n(directions_.high[other], features, before.begin());
      linear_kernels().add_multiple(directions_, other,
                                    -(directions_(other, pivot) / directions_(row, pivot)),
                                    directions_.row(row), features);
      for (Index i = 0; i < features; ++i) {
        if (i == pivot || std::abs(directions_.high[other][i]) <= negligible * std::abs(before[i]))
          directions_.set(other, i, {});
      }
    }
    check_interrupt();
  }
}

void NullSpace::factorise(double accuracy) {
  accuracy_ = accuracy;
  // A part within the error is taken to be no part, unless dropping it could show in the fit.
  const double negligible = std::min(accuracy, 1e-8);
  for (Index row = 0; row < directions_.rows(); ++row) {
    const double least = negligible * scaled_length(row);
    for (const Index i : factor_.basis()) {
      if (std::abs(directions_.high[row][i]) * equations_.norm(i) < least)
        directions_.set(row, i, {});
    }
  }
  separate_directions(negligible);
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
  remove(overlaps, solution);
  return solution;
}

double NullSpace::error_of_shortest(const Coefficients& solution) const {
  Random random(0);
  Coefficients overlaps(directions_.rows());
  for (Index row = 0; row < directions_.rows(); ++row) {
    double reach = 0;
    for (const Index i : equations_.varying()) {
      if (directions_.high[row][i] != 0)
        reach += std::pow(solution[i].high / equations_.norm(i), 2);
    }
    overlaps[row].high =
        std::copysign(accuracy_, random.uniform() - 0.5) * scaled_length(row) * std::sqrt(reach);
  }
  Coefficients change(solution.size());
  remove(overlaps, change);
  double squares = 0;
  for (const Index i : equations_.varying())
    squares += std::pow(change[i].high * equations_.norm(i), 2);
  return std::sqrt(squares);
}

double NullSpace::scaled_length(Index row) const {
  double squares = 0;
  for (const Index i : equations_.varying())
    squares += std::pow(directions_.high[row][i] * equations_.norm(i), 2);
  return std::sqrt(squares);
}

void NullSpace::remove(const Coefficients& overlaps, Coefficients& solution) const {
  const Coefficients amounts = gram_->solve(overlaps);
  ExtendedMatrix total(1, directions_.columns());
  for (Index row = 0; row < directions_.rows(); ++row)
    linear_kernels().add_multiple(total, 0, amounts[row], directions_.row(row), total.columns());
  for (Index i = 0; i < total.columns(); ++i) solution[i] = solution[i] - total(0, i);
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
