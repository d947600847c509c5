#include "linear/normal_equations.hpp"

#include <algorithm>
#include <utility>

#include "linear/rounding.hpp"

namespace mlopt {

CentredMoments::CentredMoments(Moments moments, bool intercept)
    : moments_(std::move(moments)), origins_(2, moments_.variables() - 1) {
  std::vector<Extended> steps = moments_.steps_to_means();
  for (Index i = 1; i < moments_.variables(); ++i) {
    const Extended shift{.high = moments_.shift[i]};
    if (!intercept) steps[i] = shift;
    origins_.set(0, i - 1, steps[i]);
    origins_.set(1, i - 1, shift - steps[i]);
  }
  moments_.translate(steps);
  for (Index i = 0; i < features(); ++i) {
    // Values are rounded relative to their size, whatever their spread.
    const double size = std::hypot(norm(i), centres().high[i] * std::sqrt(weight().high));
    data_noise_.push_back(rounding_noise(moments_.precisions[i], size, norm(i)));
  }
}

Coefficients CentredMoments::centred(const double* products) const {
  Coefficients result(features());
  for (Index i = 0; i < features(); ++i)
    result[i].high = products[1 + i] + (steps().high[i] * products[0]);
  return result;
}

NormalEquations::NormalEquations(const CentredMoments& moments, double penalty)
    : moments_(moments), penalty_(penalty), norms_(features()), errors_(norms_), noise_(norms_) {
  varying_.reserve(features());
  for (Index i = 0; i < features(); ++i) {
    norms_[i] = std::sqrt(std::max(moments.square(i).high, 0.0) + penalty);
    errors_[i] = std::max(moments.error(i), std::sqrt(extended_error) * norms_[i]);
    // A penalty determines every coefficient, however the data were rounded.
    noise_[i] = penalty > 0 ? 4 * errors_[i] : std::hypot(moments.data_noise(i), 4 * errors_[i]);
    if (norms_[i] > noise_[i]) varying_.push_back(i);
  }
}

}  // namespace mlopt
