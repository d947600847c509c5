#include "core/metric.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mlopt {

Metric::Metric(Values diagonal, const Matrix& lower)
    : diagonal_(std::move(diagonal)),
      factor_(lower.rows(), [&](Index i, Index j) { return i == j ? diagonal_[i] : lower[j][i]; }) {
}

Values Metric::solve(Values values) const {
  if (factor_.size() > 0) return factor_.solve(std::move(values));
  std::ranges::transform(values, diagonal_, values.begin(), std::divides{});
  return values;
}

Values Metric::colour(Values values) const {
  if (factor_.size() > 0) return factor_.substitute_back(std::move(values));
  for (Index i = 0; i < std::ssize(values); ++i) values[i] /= std::sqrt(diagonal_[i]);
  return values;
}

}  // namespace mlopt
