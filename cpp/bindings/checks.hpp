// The kernels trust every size that they are given. Fitted attributes are the user's to replace, so
// the bindings check what they pass on. A failed check reaches Python as ValueError.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>

#include "bindings/bindings.hpp"

namespace mlopt {

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

inline void require_shape(const py::array& array, std::initializer_list<Index> shape,
                          const char* name) {
  if (std::ranges::equal(std::span(array.shape(), array.ndim()), shape)) return;
  const py::tuple expected(py::cast(std::vector<Index>(shape)));
  throw std::invalid_argument(
      py::str("{} must have shape {}, got {}.").format(name, expected, array.attr("shape")));
}

/// Kernels use class numbers as positions.
template <class Number>
void require_class_numbers(const Array<Number>& numbers, Index rows, Index classes) {
  require_shape(numbers, {rows}, "The class numbers");
  const auto limit = static_cast<double>(classes);
  require(std::all_of(numbers.data(), numbers.data() + rows,
                      [limit](double number) { return number >= 0 && number < limit; }),
          "y has more classes than the model has outputs.");
}

}  // namespace mlopt
