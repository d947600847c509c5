#include "linear/normal_equations.hpp"

#include <algorithm>
#include <utility>

namespace mlopt {

NormalEquations::NormalEquations(Moments moments, LeastSquaresOptions options)
    : moments_(std::move(moments)), options_(options), steps_(moments_.steps_to_means()) {
  for (Index i = 1; i < moments_.variables() && !options.intercept; ++i)
    steps_[i] = {.high = moments_.shift[i]};
  moments_.translate(steps_);
  for (Index i = 0; i < features(); ++i) {
    // Values are rounded relative to their size, whatever their spread.
    const double size = std::hypot(norm(i), centre(i).high * std::sqrt(weight().high));
    moments_.products.add(1 + i, 1 + i, {.high = options.penalty});
    moments_.errors[1 + i] = std::max(error(i), std::sqrt(extended_error) * norm(i));
    data_noise_.push_back(roundings_in_data * moments_.precisions[i] * size);
    noise_.push_back(std::hypot(data_noise_[i], 4 * error(i)));
    if (norm(i) > noise_[i]) varying_.push_back(i);
  }
}

Coefficients NormalEquations::centred(const double* products) const {
  Coefficients result(features());
  for (Index i = 0; i < features(); ++i)
    result[i].high = products[1 + i] + (step(i).high * products[0]);
  return result;
}

double NormalEquations::norm(Index column) const {
  return std::sqrt(std::max((*this)(column, column).high, 0.0));
}

}  // namespace mlopt
