// Samples from a multivariate normal distribution.
#pragma once

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "core/vectors.hpp"

namespace mlopt {

inline Values normal_values(Index count, Random& random) {
  Values values(count);
  for (double& value : values) value = random.normal();
  return values;
}

/// U'z, which has the covariance U'U if z is standard. Only U's upper triangle is read.
inline Values correlated(const Matrix& upper, const Values& z) {
  Values result(z.size());
  for (Index i = 0; i < std::ssize(z); ++i) {
    for (Index j = i; j < std::ssize(z); ++j) result[j] += z[i] * upper[i][j];
  }
  return result;
}

}  // namespace mlopt
