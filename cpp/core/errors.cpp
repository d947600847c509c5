#include "core/errors.hpp"

#include <cmath>

namespace mlopt {

void reject_non_finite(char name, double value, Index row, Index column) {
  throw std::invalid_argument(std::string(1, name) + " contains " +
                              (std::isnan(value) ? "NaN" : "infinity") + " at row " +
                              std::to_string(row) + ", column " + std::to_string(column) +
                              ". Drop or impute such values first.");
}

void reject_indices(char name) {
  throw std::invalid_argument(std::string(1, name) +
                              " is a sparse matrix whose indices lie outside its shape.");
}

void reject_overflow() {
  throw std::invalid_argument(
      "The data hold values so large that their weighted squares overflow float64. "
      "Rescale X, y or sample_weight.");
}

void reject_underflow() {
  throw std::invalid_argument(
      "The data vary by so little that their squares underflow float64. Rescale X or y.");
}

}  // namespace mlopt
