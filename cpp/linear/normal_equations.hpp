// The normal equations of a fit, with how much of each column is rounding noise.
#pragma once

#include <vector>

#include "linear/moments.hpp"

namespace mlopt {

/// Data that come out of a few operations are off by a few roundings.
constexpr double roundings_in_data = 8;

/// One value for each feature.
using Coefficients = std::vector<Extended>;

struct LeastSquaresOptions {
  bool intercept = true;
  /// The weight of the squared norm of the coefficients.
  double penalty = 0;
};

/// Features and targets are numbered from 0 here.
class NormalEquations {
 public:
  NormalEquations(Moments moments, LeastSquaresOptions options);

  [[nodiscard]] Index features() const { return moments_.features(); }
  [[nodiscard]] Index targets() const { return moments_.targets(); }
  [[nodiscard]] Extended weight() const { return moments_.weight(); }
  [[nodiscard]] const LeastSquaresOptions& options() const { return options_; }

  /// An entry of the matrix, penalty included.
  Extended operator()(Index i, Index j) const { return moments_.products(1 + i, 1 + j); }
  [[nodiscard]] ExtendedSpan row(Index i) const { return moments_.products.row(1 + i) + 1; }
  /// A target is the column after the features, so its row is the right-hand side.
  [[nodiscard]] Index column_of(Index target) const { return features() + target; }
  [[nodiscard]] double norm(Index column) const;

  /// The error of entry (i, j) is about `error(i) * error(j)`.
  [[nodiscard]] double error(Index column) const { return moments_.errors[1 + column]; }
  /// A feature's variation up to this norm may be no more than rounding.
  [[nodiscard]] double noise(Index feature) const { return noise_[feature]; }
  /// The part of that which is in the data, however exact the moments.
  [[nodiscard]] double data_noise(Index feature) const { return data_noise_[feature]; }
  /// The features that vary by more than their noise.
  [[nodiscard]] const std::vector<Index>& varying() const { return varying_; }

  /// What was added to a shifted column to centre it or, with no intercept, to restore it.
  [[nodiscard]] Extended step(Index column) const { return steps_[1 + column]; }
  /// The column's mean or, with no intercept, 0.
  [[nodiscard]] Extended centre(Index column) const {
    return Extended{.high = moments_.shift[1 + column]} - step(column);
  }

  /// Turns products with the constant and the shifted features into those with these features.
  [[nodiscard]] Coefficients centred(const double* products) const;

 private:
  Moments moments_;
  LeastSquaresOptions options_;
  std::vector<Extended> steps_;
  std::vector<double> data_noise_;
  std::vector<double> noise_;
  std::vector<Index> varying_;
};

}  // namespace mlopt
