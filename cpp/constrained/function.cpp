#include "constrained/function.hpp"

#include <memory>

namespace mlopt::smooth {

Function linear_function(SparseRows matrix) {
  const auto shared = std::make_shared<const SparseRows>(std::move(matrix));
  const auto values = [shared](const Values& x) {
    Values products(shared->rows());
    for (Index row = 0; row < shared->rows(); ++row) products[row] = shared->inner(row, x);
    return products;
  };
  return {.size = shared->rows(),
          .values = values,
          .batch = {},
          .jacobian = [shared](const Values&, SparseRows& rows) { rows.append(*shared); },
          .hessian = {},
          .linear = true};
}

}  // namespace mlopt::smooth
