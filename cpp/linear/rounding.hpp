// How much of a column's variation may be no more than the rounding of its values.
#pragma once

#include <algorithm>

namespace mlopt {

/// Data that come out of a few operations are off by a few roundings.
constexpr double roundings_in_data = 8;

/// A column's relative rounding, from that of its type. `largest_whole` is its largest magnitude if
/// all its values are whole, and otherwise infinity.
///
/// Whole numbers are exact while the type holds every one of them. Beyond that, as with dates and
/// timestamps in float32, they were rounded once, when they were stored. Beyond 2^53, every value
/// is whole in any type, which says nothing.
constexpr double column_precision(double type_precision, double largest_whole) {
  if (largest_whole * type_precision <= 1) return 0;
  return largest_whole <= 0x1p53 ? type_precision / roundings_in_data : type_precision;
}

/// The norm of a column's rounding errors. `size` is the column's norm, and `spread` is its norm as
/// it is fitted: about its mean, if there is an intercept.
constexpr double rounding_noise(double precision, double size, double spread) {
  double noise = roundings_in_data * precision * size;
  // Eight roundings of float16 are 0.4% of a value, more than many a measurement varies by. Its
  // arithmetic is done in float32, so a computed constant is within two.
  if (precision >= 0x1p-11) noise = std::clamp(spread / 4, noise / 4, noise);
  // Checking a dependence takes float64 arithmetic, which rounds exact columns too.
  return std::max(noise, roundings_in_data * 0x1p-53 * spread);
}

}  // namespace mlopt
