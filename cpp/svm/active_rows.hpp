// The rows of a kernel problem that may still move, and the choice of a working set among them.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "svm/optimality.hpp"

namespace mlopt {

template <class Value>
std::vector<Value> picked(const std::vector<Value>& values, const std::vector<Index>& places) {
  std::vector<Value> result(places.size());
  std::ranges::transform(places, result.begin(), [&](Index place) { return values[place]; });
  return result;
}

struct ActiveRows {
  std::vector<Index> rows;
  Values residuals;
  Values coefficients;
  Values limits;

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  [[nodiscard]] Extremes extremes(double epsilon) const {
    return find_extremes(residuals, coefficients, limits, epsilon);
  }
  [[nodiscard]] Prices prices(Index i, double epsilon) const {
    return prices_of(residuals[i], coefficients[i], limits[i], epsilon);
  }

  [[nodiscard]] ActiveRows at(const std::vector<Index>& places) const {
    return {.rows = picked(rows, places),
            .residuals = picked(residuals, places),
            .coefficients = picked(coefficients, places),
            .limits = picked(limits, places)};
  }

  /// The places of the rows that are within `margin` of wanting to move.
  [[nodiscard]] std::vector<Index> unsettled(double epsilon, double margin) const {
    const Extremes found = extremes(epsilon);
    std::vector<Index> places(rows.size());
    Index count = 0;
    for (Index i = 0; i < size(); ++i) {
      const Prices own = prices(i, epsilon);
      places[count] = i;
      count += static_cast<Index>(
          std::max(own.rise - found.lowest_fall, found.highest_rise - own.fall) >= -margin);
    }
    places.resize(count);
    return places;
  }

  /// Free rows of the last set, which keeps the sets from zigzagging, and then the worst violators.
  [[nodiscard]] std::vector<Index> choose_working_set(const std::vector<Index>& last, Index wanted,
                                                      double epsilon) const {
    std::vector<Index> chosen;
    if (2 * size() <= 3 * wanted) {
      chosen.resize(size());
      std::iota(chosen.begin(), chosen.end(), 0);
      return chosen;
    }
    std::vector<bool> taken(size());
    for (auto place = last.rbegin(); place != last.rend() && std::ssize(chosen) < wanted / 2;
         ++place) {
      const double amount = std::abs(coefficients[*place]);
      if (amount == 0 || amount == limits[*place]) continue;
      chosen.push_back(*place);
      taken[*place] = true;
    }
    std::ranges::reverse(chosen);
    const Index each = (wanted - std::ssize(chosen)) / 2;
    std::vector<std::pair<double, Index>> sides[2];
    keep_worst(sides, each, epsilon, taken);
    for (Index rank = 0; rank < each; ++rank) {
      for (const auto& side : sides) {
        if (rank >= std::ssize(side) || taken[side[rank].second]) continue;
        chosen.push_back(side[rank].second);
        taken[chosen.back()] = true;
      }
    }
    return chosen;
  }

  /// For rises and for falls, the `count` rows that want them most.
  void keep_worst(std::vector<std::pair<double, Index>>* sides, Index count, double epsilon,
                  const std::vector<bool>& taken) const {
    const double middle = extremes(epsilon).middle();
    double bars[] = {std::numeric_limits<double>::max(), std::numeric_limits<double>::max()};
    const auto trim = [&](int side) {
      if (std::ssize(sides[side]) <= count) return;
      std::ranges::nth_element(sides[side], sides[side].begin() + count, {},
                               &std::pair<double, Index>::first);
      bars[side] = sides[side][count].first;
      sides[side].resize(count);
    };
    for (Index i = 0; i < size(); ++i) {
      const Prices own = prices(i, epsilon);
      const double keys[] = {middle - own.rise, own.fall - middle};
      for (const int side : {0, 1}) {
        if (keys[side] >= bars[side] || taken[i]) continue;
        sides[side].emplace_back(keys[side], i);
        if (std::ssize(sides[side]) == 3 * count) trim(side);
      }
    }
    for (const int side : {0, 1}) trim(side);
  }
};

}  // namespace mlopt
