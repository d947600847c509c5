// The probabilities of classes, from a linear model's scores.
#pragma once

#include <algorithm>
#include <numeric>

#include "convex/loss.hpp"
#include "core/elementary.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

/// Calls `action(position, values, how many are real)` on vectors that cover a range.
template <class Action>
MLOPT_INLINE void for_each_vector(const double* values, Index first, Index end,
                                  const Action& action) {
  constexpr Index width = lanes_of<double>;
  for (; first + width <= end; first += width) action(first, load(values + first), width);
  double rest[width] = {};
  std::copy(values + first, values + end, rest);
  action(first, load(rest), end - first);
}

/// Shares that are all 0 become equal.
MLOPT_INLINE void scale_to_sum_1(double* shares, Index count) {
  const double total = std::reduce(shares, shares + count);
  if (total == 0) std::fill_n(shares, count, 1.0);
  const double factor = 1 / (total == 0 ? static_cast<double>(count) : total);
  for (Index i = 0; i < count; ++i) shares[i] *= factor;
}

inline void class_probabilities(const double* scores, Index rows, Index outputs, Link link,
                                double* output) {
  const auto share = [=](Doubles values) MLOPT_INLINE_LAMBDA {
    return link != Link::modified_huber
               ? Logistic<Doubles>{.x = max(values, broadcast(-490.0))}.value()
               : (min(max(values, broadcast(-1.0)), broadcast(1.0)) + 1) / 2;
  };
  const auto write_pairs = [&](Index row, Doubles values, Index count) MLOPT_INLINE_LAMBDA {
    const Doubles against = share(-values);
    const Doubles towards = share(values);
    for (Index i = 0; i < count; ++i)
      store(output + (2 * (row + i)), Vector<double, 2>{against[i], towards[i]});
  };
  const auto write_shares = [&](Index position, Doubles values, Index count) MLOPT_INLINE_LAMBDA {
    const Doubles shares = link == Link::softmax ? exp_of_negative(values) : share(values);
    for (Index i = 0; i < count; ++i) output[position + i] = shares[i];
  };
  parallel_ranges(rows, 10 * outputs, [&](Index first, Index end) {
    if (outputs == 1) {
      for_each_vector(scores, first, end, write_pairs);
      return;
    }
    for (Index row = first; row < end && link == Link::softmax; ++row) {
      const double* const own = scores + (row * outputs);
      const double highest = *std::max_element(own, own + outputs);
      for (Index i = 0; i < outputs; ++i) output[(row * outputs) + i] = own[i] - highest;
    }
    for_each_vector(link == Link::softmax ? output : scores, first * outputs, end * outputs,
                    write_shares);
    for (Index row = first; row < end; ++row) scale_to_sum_1(output + (row * outputs), outputs);
  });
}

MLOPT_KERNELS_END
