// Arithmetic on the short vectors that drivers hold.
#pragma once

#include <numeric>
#include <vector>

#include "core/table.hpp"

namespace mlopt {

using Values = std::vector<double>;

inline double inner(const Values& left, const Values& right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

inline void add_multiple(Values& target, double factor, const Values& source) {
  for (Index i = 0; i < std::ssize(target); ++i) target[i] += factor * source[i];
}

inline Values moved(Values start, double factor, const Values& direction) {
  add_multiple(start, factor, direction);
  return start;
}

inline void rescale(Values& values, double factor) {
  for (double& value : values) value *= factor;
}

}  // namespace mlopt
