#include "linear/moments.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.hpp"
#include "core/threads.hpp"
#include "linear/kernels.hpp"

namespace mlopt {

bool Moments::is_valid() const {
  const Index width = products.columns();
  if (rows < 1 || features() < 1 || targets() < 1 || std::ssize(errors) != variables() ||
      (width != variables() && width != features() + 2))
    return false;
  const auto finite = [](double value) { return std::isfinite(value); };
  for (const Matrix* part : {&products.high, &products.low}) {
    if (part->rows() != variables() || part->columns() != width ||
        !std::all_of((*part)[0], (*part)[variables()], finite))
      return false;
  }
  return weight().high > 0 && std::ranges::all_of(shift, finite) &&
         std::ranges::all_of(errors, finite) && std::ranges::all_of(precisions, finite);
}

bool Moments::is_extended() const {
  for (Index i = 0; i < variables(); ++i) {
    if (errors[i] * errors[i] > std::sqrt(plain_error * extended_error) * square(i).high)
      return false;
  }
  return true;
}

void Moments::refuse_tiny_variables() const {
  for (Index i = 1; i < variables(); ++i) {
    const double size = std::max({std::abs(shift[i]), std::abs(offset(i).high),
                                  std::sqrt(std::abs(square(i).high) / weight().high)});
    if (size > 0 && size < 1e-90) reject_underflow();
  }
}

std::vector<Extended> Moments::steps_to_means() const {
  std::vector<Extended> steps(variables());
  parallel_ranges(variables() - 1, 40, [&](Index first, Index end) {
    for (Index i = first + 1; i <= end; ++i) steps[i] = -offset(i);
  });
  return steps;
}

void Moments::translate(const std::vector<Extended>& steps) {
  const Index size = variables();
  const Extended total = weight();
  const auto new_sum = [&](Index i) { return products(i, 0) + (steps[i] * total); };
  // For the variables that others are paired with, row 0 has the steps and row 1 the new sums.
  ExtendedMatrix terms(2, products.columns());
  for (Index i = 0; i < terms.columns(); ++i) {
    terms.set(0, i, steps[i]);
    terms.set(1, i, new_sum(i));
  }
  for (Index i = 1; i < size; ++i) errors[i] += std::abs(steps[i].high) * errors[0];
  const auto add_multiple = linear_kernels().add_multiple;
  parallel_ranges(size, 200 + (8 * products.columns()), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      const Extended old_sum = products(i, 0);
      const Index own = own_column(i);
      products.add(i, own, steps[i] * (new_sum(i) + old_sum));
      add_multiple(products, i, steps[i], terms.row(1), own);
      add_multiple(products, i, old_sum, terms.row(0), own);
      if (!std::isfinite(square(i).high)) reject_overflow();
    }
  });
  products.mirror();
}

Moments merge(Moments left, Moments right) {
  if (left.products.columns() > right.products.columns()) std::swap(left, right);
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
    const Index own = left.own_column(i);
    for (Index j = 0; j < own; ++j) left.products.add(i, j, right.products(i, j));
    left.products.add(i, own, right.square(i));
    // The errors of different rows are independent, so their squares add.
    left.errors[i] = std::hypot(left.errors[i], right.errors[i]);
  }
  left.products.mirror();
  for (Index i = 0; i < left.features(); ++i) {
    left.precisions[i] = std::max(left.precisions[i], right.precisions[i]);
  }
  return left;
}

}  // namespace mlopt
