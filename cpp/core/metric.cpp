#include "core/metric.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mlopt {

Metric::Metric(Values diagonal, Matrix lower)
    : diagonal_(std::move(diagonal)), factor_(std::move(lower)) {
  for (Index i = 0; i < factor_.rows(); ++i) {
    double* const row = factor_[i];
    for (Index j = 0; j < i; ++j)
      row[j] = (row[j] - std::transform_reduce(row, row + j, factor_[j], 0.0)) * factor_[j][j];
    const double rest = diagonal_[i] - std::transform_reduce(row, row + i, row, 0.0);
    // Rounding can leave a dependent row with nothing. It then stands on its own.
    const bool sound = rest > 1e-15 * diagonal_[i];
    if (!sound) std::fill_n(row, i, 0.0);
    row[i] = 1 / std::sqrt(sound ? rest : diagonal_[i]);
  }
}

Values Metric::solve(Values values) const {
  if (factor_.rows() == 0) {
    std::ranges::transform(values, diagonal_, values.begin(), std::divides{});
    return values;
  }
  for (Index i = 0; i < factor_.rows(); ++i) {
    const double* row = factor_[i];
    values[i] = (values[i] - std::transform_reduce(row, row + i, values.begin(), 0.0)) * row[i];
  }
  return colour(std::move(values));
}

Values Metric::colour(Values values) const {
  for (Index i = std::ssize(values) - 1; i >= 0; --i) {
    if (factor_.rows() == 0) {
      values[i] /= std::sqrt(diagonal_[i]);
      continue;
    }
    const double* row = factor_[i];
    const double value = values[i] *= row[i];
    for (Index j = 0; j < i; ++j) values[j] -= value * row[j];
  }
  return values;
}

}  // namespace mlopt
