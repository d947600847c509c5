// Arithmetic on the short vectors that drivers hold.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "core/table.hpp"

namespace mlopt {

using Values = std::vector<double>;

inline double inner(const Values& left, const Values& right) {
  constexpr Index together = 8;  // Separate sums, which the compiler can put in vectors.
  const Index whole = std::ssize(left) / together * together;
  std::array<double, together> sums{};
  for (Index first = 0; first < whole; first += together) {
    for (Index i = 0; i < together; ++i) sums[i] += left[first + i] * right[first + i];
  }
  return std::transform_reduce(left.begin() + whole, left.end(), right.begin() + whole,
                               std::reduce(sums.begin(), sums.end()));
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
