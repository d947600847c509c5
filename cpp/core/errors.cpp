#include "core/errors.hpp"

#include <cmath>

namespace mlopt {

void reject_non_finite(double value, Index row, Index column) {
  throw std::invalid_argument(std::string("X contains ") +
                              (std::isnan(value) ? "NaN" : "infinity") + " at row " +
                              std::to_string(row) + ", column " + std::to_string(column) +
                              ". Drop or impute such values first.");
}

void reject_overflow() {
  throw std::invalid_argument(
      "X holds values so large that their weighted squared distances overflow float64. "
      "Rescale X or sample_weight.");
}

void reject_underflow() {
  throw std::invalid_argument(
      "The rows of X differ by so little that their squared distances underflow float64. "
      "Rescale X.");
}

}  // namespace mlopt
