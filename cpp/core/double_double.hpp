// Numbers of about 32 digits, held as the sum of two float64. Sources that use them must be
// compiled without floating-point contraction, which would undo the error terms.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/matrix.hpp"
#include "core/threads.hpp"

namespace mlopt {

struct Extended {
  double high = 0;
  double low = 0;
};

/// The exact sum.
inline Extended two_sum(double left, double right) {
  const double sum = left + right;
  const double from_right = sum - left;
  return {.high = sum, .low = (left - (sum - from_right)) + (right - from_right)};
}

inline Extended operator-(Extended value) { return {.high = -value.high, .low = -value.low}; }

inline Extended operator+(Extended left, Extended right) {
  const Extended sum = two_sum(left.high, right.high);
  return two_sum(sum.high, sum.low + (left.low + right.low));
}

inline Extended operator-(Extended left, Extended right) { return left + -right; }

inline Extended operator*(Extended left, Extended right) {
  const double product = left.high * right.high;
  const double error = std::fma(left.high, right.high, -product);
  return two_sum(product, error + ((left.high * right.low) + (left.low * right.high)));
}

inline Extended operator/(Extended left, Extended right) {
  const double first = left.high / right.high;
  return two_sum(first, (left - (right * Extended{.high = first})).high / right.high);
}

inline Extended square_root(Extended value) {
  const Extended first{.high = std::sqrt(value.high)};
  return two_sum(first.high, (value - (first * first)).high / (2 * first.high));
}

/// Consecutive extended numbers, with their two parts apart so that vectors can load them.
struct ExtendedSpan {
  const double* high;
  const double* low;

  ExtendedSpan operator+(Index offset) const {
    return {.high = high + offset, .low = low + offset};
  }

  Extended operator[](Index position) const {
    return {.high = high[position], .low = low[position]};
  }
};

struct ExtendedMatrix {
  Matrix high;
  Matrix low;

  ExtendedMatrix() = default;
  ExtendedMatrix(Index rows, Index columns) : high(rows, columns), low(rows, columns) {}

  [[nodiscard]] Index rows() const { return high.rows(); }
  [[nodiscard]] Index columns() const { return high.columns(); }
  [[nodiscard]] ExtendedSpan row(Index row) const { return {.high = high[row], .low = low[row]}; }

  Extended operator()(Index row, Index column) const {
    return {.high = high[row][column], .low = low[row][column]};
  }

  void set(Index row, Index column, Extended value) {
    high[row][column] = value.high;
    low[row][column] = value.low;
  }

  /// Copies the lower triangle of the leading square to the upper, in blocks that stay in cache.
  void mirror() {
    parallel_ranges(divide_up(columns(), 16), 32 * columns(), [&](Index first, Index end) {
      for (Index top = 16 * first; top < 16 * end; top += 16) {
        for (Index j = top; j < columns(); ++j) {
          for (Index i = top; i < std::min(top + 16, j); ++i) set(i, j, (*this)(j, i));
        }
      }
    });
  }

  void add(Index row, Index column, Extended value) {
    set(row, column, (*this)(row, column) + value);
  }
};

}  // namespace mlopt
