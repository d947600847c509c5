// The optimality conditions of support vector regression's dual.
//
// A row's coefficient lies within its limit either way. It gains by rising if the intercept is
// below its `rise`, and by falling if the intercept is above its `fall`. At the optimum, some
// intercept suits every row.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/vectors.hpp"

namespace mlopt {

struct Prices {
  double rise;
  double fall;
};

inline Prices prices_of(double residual, double coefficient, double limit, double epsilon) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double rises[] = {epsilon, -epsilon, -infinity};
  const double falls[] = {-epsilon, epsilon, infinity};
  return {
      .rise = residual +
              rises[static_cast<int>(coefficient >= 0) + static_cast<int>(coefficient >= limit)],
      .fall = residual +
              falls[static_cast<int>(coefficient <= 0) + static_cast<int>(coefficient <= -limit)]};
}

struct Extremes {
  double highest_rise = -std::numeric_limits<double>::infinity();
  double lowest_fall = std::numeric_limits<double>::infinity();

  [[nodiscard]] double violation() const { return highest_rise - lowest_fall; }
  [[nodiscard]] double middle() const { return (highest_rise + lowest_fall) / 2; }
};

inline Extremes find_extremes(const Values& residuals, const Values& coefficients,
                              const Values& limits, double epsilon) {
  Extremes extremes;
  for (Index i = 0; i < std::ssize(residuals); ++i) {
    const Prices prices = prices_of(residuals[i], coefficients[i], limits[i], epsilon);
    extremes.highest_rise = std::max(extremes.highest_rise, prices.rise);
    extremes.lowest_fall = std::min(extremes.lowest_fall, prices.fall);
  }
  return extremes;
}

}  // namespace mlopt
