#include "linear/sparse_ridge.hpp"

#include "linear/kernels.hpp"

namespace mlopt {

std::vector<double> SparseRidge::operator()(const std::vector<double>& vector) const {
  const double offset = -inner(means, vector);
  std::vector<double> sums = linear_kernels().normal_product(table, weights, vector.data(), offset);
  const double total = sums.back();
  sums.pop_back();
  for (Index i = 0; i < table.columns; ++i) sums[i] += (penalty * vector[i]) - (total * means[i]);
  return sums;
}

std::pair<IterativeSolution, double> SparseRidge::solve(const std::vector<double>& right_side,
                                                        Index max_iterations) const {
  IterativeSolution found = conjugate_gradients(*this, diagonal, right_side, 1e-14, max_iterations);
  const std::vector<double> image = (*this)(found.values);
  double squares = 0;
  for (Index i = 0; i < table.columns; ++i) squares += std::pow(right_side[i] - image[i], 2);
  return {std::move(found), std::sqrt(squares)};
}

}  // namespace mlopt
