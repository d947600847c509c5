#include "linear/moments.hpp"

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "core/threads.hpp"

namespace mlopt {

void Moments::refuse_tiny_variables() const {
  for (Index i = 1; i < variables(); ++i) {
    const double size = std::max({std::abs(shift[i]), std::abs(offset(i).high),
                                  std::sqrt(std::abs(products.high[i][i]) / weight().high)});
    if (size > 0 && size < 1e-90) reject_underflow();
  }
}

std::vector<Extended> Moments::steps_to_means() const {
  std::vector<Extended> steps(variables());
  for (Index i = 1; i < variables(); ++i) steps[i] = -offset(i);
  return steps;
}

void Moments::translate(const std::vector<Extended>& steps) {
  const Index size = variables();
  std::vector<Extended> old_sums(size);
  std::vector<Extended> new_sums(size);
  for (Index i = 0; i < size; ++i) {
    old_sums[i] = products(0, i);
    new_sums[i] = old_sums[i] + (steps[i] * weight());
    errors[i] += std::abs(steps[i].high) * errors[0];
  }
  parallel_ranges(size, 30 * size, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      for (Index j = 0; j <= i; ++j) {
        products.add(i, j, (steps[i] * new_sums[j]) + (steps[j] * old_sums[i]));
      }
    }
  });
  products.mirror();
  for (Index i = 0; i < size; ++i) {
    if (!std::isfinite(products.high[i][i])) reject_overflow();
  }
}

Moments merge(Moments left, Moments right) {
  // Shifting both to the joint mean leaves nothing large to cancel later.
  const double right_share = (right.weight() / (left.weight() + right.weight())).high;
  std::vector<double> shift(left.variables());
  for (Index i = 1; i < left.variables(); ++i) {
    const double left_mean = left.shift[i] + left.offset(i).high;
    shift[i] = left_mean + (right_share * (right.shift[i] + right.offset(i).high - left_mean));
  }
  for (Moments* part : {&left, &right}) {
    std::vector<Extended> steps(shift.size());
    for (Index i = 1; i < part->variables(); ++i) steps[i] = two_sum(part->shift[i], -shift[i]);
    part->translate(steps);
  }
  left.shift = shift;
  left.rows += right.rows;
  for (Index i = 0; i < left.variables(); ++i) {
    for (Index j = 0; j < left.variables(); ++j) left.products.add(i, j, right.products(i, j));
    // The errors of different rows are independent, so their squares add.
    left.errors[i] = std::hypot(left.errors[i], right.errors[i]);
  }
  for (Index i = 0; i < left.features(); ++i) {
    left.precisions[i] = std::max(left.precisions[i], right.precisions[i]);
  }
  return left;
}

}  // namespace mlopt
