// The exact weighted median, in linear time.
#pragma once

#include <algorithm>
#include <numeric>

#include "core/buffer.hpp"
#include "core/random.hpp"
#include "core/rows.hpp"

MLOPT_KERNELS_BEGIN

/// Holds the scratch space, so that one object serves many columns.
class WeightedMedian {
 public:
  /// The least value that has half of the weight at or below it. `weights` may be null.
  double operator()(const double* values, const double* weights, Index count) {
    values_.reserve(count);
    if (weights == nullptr) return select<false>(values, weights, count);
    weights_.reserve(count);
    return select<true>(values, weights, count);
  }

  /// The same for the values' magnitudes.
  double of_sizes(const double* values, const double* weights, Index count) {
    values_.reserve(count);
    for (Index i = 0; i < count; ++i) values_[i] = std::abs(values[i]);
    return (*this)(values_.data(), weights, count);
  }

 private:
  /// Of the values below the pivot or, with `Through`, up to it.
  template <bool Weighted, bool Through>
  static double weight_before(const double* values, const double* weights, Index count,
                              double pivot) {
    return sum_columns(count, [&](Index i, const auto& read) {
      const decltype(read(values)) zero{};
      auto weight = zero + 1;
      if constexpr (Weighted) weight = read(weights + i);
      if constexpr (Through) return read(values + i) <= pivot ? weight : zero;
      return read(values + i) < pivot ? weight : zero;
    });
  }

  template <bool Weighted>
  double select(const double* values, const double* weights, Index count) {
    double wanted =
        (Weighted ? std::reduce(weights, weights + count) : static_cast<double>(count)) / 2;
    while (true) {
      const auto any = [&] { return values[random_.below(count)]; };
      const double first = any();
      const double second = any();
      const double pivot = std::clamp(any(), std::min(first, second), std::max(first, second));
      const double below = weight_before<Weighted, false>(values, weights, count, pivot);
      const double through =
          below >= wanted ? below : weight_before<Weighted, true>(values, weights, count, pivot);
      if (below < wanted && through >= wanted) return pivot;
      const double side = below >= wanted ? -1 : 1;
      if (side > 0) wanted -= through;
      double* const kept_values = values_.data();
      double* const kept_weights = weights_.data();
      Index kept = 0;
      for (Index i = 0; i < count; ++i) {
        const double value = values[i];
        kept_values[kept] = value;
        if constexpr (Weighted) kept_weights[kept] = weights[i];
        kept += static_cast<Index>(side * value > side * pivot);
      }
      if (kept == 0) return pivot;  // Only if the weights' sums were rounded.
      values = kept_values;
      weights = kept_weights;
      count = kept;
    }
  }

  Buffer<double> values_;
  Buffer<double> weights_;
  Random random_{0};
};

MLOPT_KERNELS_END
