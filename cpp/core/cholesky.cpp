#include "core/cholesky.hpp"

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

Values Cholesky::solve(Values values) const {
  core_kernels().substitute_forward(upper_, values.data());
  return substitute_back(std::move(values));
}

Values Cholesky::substitute_back(Values values) const {
  core_kernels().substitute_back(upper_, values.data());
  return values;
}

}  // namespace mlopt
