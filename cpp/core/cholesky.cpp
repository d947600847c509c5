#include "core/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/kernels.hpp"
#include "core/lapack.hpp"

namespace mlopt {

void Cholesky::factorise() {
  if (size() <= largest_own) {
    exact_ = core_kernels().factorise(upper_);
    return;
  }
  const auto count = static_cast<int>(size());
  const auto stride = static_cast<int>(upper_.columns());
  int failed_at = 0;
  lapack.dpotrf("L", &count, upper_[0], &stride, &failed_at);
  exact_ = failed_at == 0;
}

/// Dropping U's column leaves one entry below the diagonal of each later one. Givens rotations of
/// neighbouring rows clear those.
void Cholesky::remove(Index place) {
  const Index last = size() - 1;
  for (Index i = 0; i <= last; ++i) {
    const Index first = std::max(place, i - 1);
    std::copy(upper_[i] + first + 1, upper_[i] + last + 1, upper_[i] + first);
  }
  for (Index i = place; i < last; ++i) {
    double* const top = upper_[i];
    double* const bottom = upper_[i + 1];
    const double length = std::hypot(top[i], bottom[i]);
    const double cosine = top[i] / length;
    const double sine = bottom[i] / length;
    for (Index j = i; j < last; ++j) {
      const double above = top[j];
      top[j] = (cosine * above) + (sine * bottom[j]);
      bottom[j] = (cosine * bottom[j]) - (sine * above);
    }
  }
  upper_.resize(last);
}

Values Cholesky::solve(Values values) const {
  core_kernels().substitute_forward(upper_, values.data());
  return substitute_back(std::move(values));
}

Values Cholesky::substitute_back(Values values) const {
  core_kernels().substitute_back(upper_, values.data());
  return values;
}

}  // namespace mlopt
