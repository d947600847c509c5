#include "linear/sparse_ridge.hpp"

#include <algorithm>
#include <cmath>

#include "core/conjugate_gradients.hpp"
#include "linear/kernels.hpp"

namespace mlopt {
namespace {

/// The matrix of the normal equations times one vector or two, in one pass.
std::vector<Values> times(const SparseRidge& problem, const std::vector<const Values*>& vectors) {
  const Index columns = problem.table.columns;
  const Index count = std::ssize(vectors);
  Matrix factors(columns + 1, count);
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < columns; ++i) factors[i][j] = (*vectors[j])[i];
    factors[columns][j] = -inner(problem.means, *vectors[j]);
  }
  const Matrix sums = linear_kernels().normal_product(problem.table, problem.weights, factors);
  std::vector<Values> images(count, Values(columns));
  for (Index j = 0; j < count; ++j) {
    const double total = sums[columns][j];
    for (Index i = 0; i < columns; ++i)
      images[j][i] = sums[i][j] + (problem.penalty * factors[i][j]) - (total * problem.means[i]);
  }
  return images;
}

double scaled_norm(const SparseRidge& problem, const Values& solution) {
  double squares = 0;
  for (Index i = 0; i < std::ssize(solution); ++i)
    squares += solution[i] != 0 ? problem.diagonal[i] * solution[i] * solution[i] : 0;
  return std::sqrt(squares);
}

}  // namespace

SparseSolutions solve_sparse_ridge(const SparseRidge& problem, const Matrix& right_sides,
                                   Index max_iterations) {
  SparseSolutions found{.solutions = right_sides, .iterations = {}, .residuals = right_sides};
  const auto side = [&](Index row) { return Values(right_sides[row], right_sides[row + 1]); };
  for (Index first = 0; first < right_sides.rows(); first += 2) {
    std::vector<ConjugateGradients> pair;
    for (Index row = first; row < std::min(first + 2, right_sides.rows()); ++row)
      pair.emplace_back(problem.diagonal, side(row), 1e-14, max_iterations);
    std::vector<const Values*> vectors(pair.size());
    std::ranges::transform(pair, vectors.begin(), [](auto& one) { return &one.direction(); });
    while (!std::ranges::all_of(pair, &ConjugateGradients::done)) {
      const std::vector<Values> images = times(problem, vectors);
      for (Index j = 0; j < std::ssize(pair); ++j) pair[j].advance(images[j]);
      if (first == 0 && pair[0].iterations() % 8 == 0 &&
          scaled_norm(problem, pair[0].solution()) > problem.longest_first)
        return found;
    }
    std::ranges::transform(pair, vectors.begin(), [](auto& one) { return &one.solution(); });
    const std::vector<Values> images = times(problem, vectors);
    for (Index j = 0; j < std::ssize(pair); ++j) {
      const Values residual = moved(side(first + j), -1, images[j]);
      found.solutions.set_row(first + j, pair[j].solution().data());
      found.iterations.push_back(static_cast<double>(pair[j].iterations()));
      found.residuals.set_row(first + j, residual.data());
    }
  }
  return found;
}

}  // namespace mlopt
