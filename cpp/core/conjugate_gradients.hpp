// Solves a positive definite system that is known only by its products with vectors.
#pragma once

#include <cmath>
#include <vector>

#include "core/vectors.hpp"

namespace mlopt {

struct IterativeSolution {
  std::vector<double> values;
  Index iterations = 0;
};

/// From zero, scaled by `diagonal`, until the scaled residual has shrunk by `tolerance`.
template <class Times>
IterativeSolution conjugate_gradients(const Times& times, const std::vector<double>& diagonal,
                                      std::vector<double> residual, double tolerance,
                                      Index max_iterations) {
  const Index size = std::ssize(residual);
  IterativeSolution solution{.values = std::vector<double>(size)};
  std::vector<double> direction(size);
  std::vector<double> scaled(size);
  double goal = 0;
  for (double last = 1; solution.iterations < max_iterations; ++solution.iterations) {
    for (Index i = 0; i < size; ++i) scaled[i] = residual[i] / diagonal[i];
    const double square = inner(scaled, residual);
    if (solution.iterations == 0) goal = square * tolerance * tolerance;
    if (square <= goal) break;
    const double kept = square / last;
    for (Index i = 0; i < size; ++i) direction[i] = scaled[i] + (kept * direction[i]);
    const std::vector<double> image = times(direction);
    const double step = square / inner(direction, image);
    if (step <= 0 || !std::isfinite(step)) break;
    for (Index i = 0; i < size; ++i) {
      solution.values[i] += step * direction[i];
      residual[i] -= step * image[i];
    }
    last = square;
  }
  return solution;
}

}  // namespace mlopt
