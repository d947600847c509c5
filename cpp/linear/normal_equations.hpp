// The normal equations of a fit, with how much of each column is rounding noise.
#pragma once

#include <cmath>
#include <vector>

#include "linear/moments.hpp"

namespace mlopt {

/// One value for each feature.
using Coefficients = std::vector<Extended>;

/// The products of the columns as they are fitted: centred if there is an intercept, and otherwise
/// as they came. Columns are numbered from 0 here, the features and then the targets.
class CentredMoments {
 public:
  CentredMoments(Moments moments, bool intercept);

  [[nodiscard]] Index features() const { return moments_.features(); }
  [[nodiscard]] Index targets() const { return moments_.targets(); }
  [[nodiscard]] Extended weight() const { return moments_.weight(); }

  /// A column's products with the features.
  [[nodiscard]] ExtendedSpan row(Index column) const {
    return moments_.products.row(1 + column) + 1;
  }
  [[nodiscard]] Extended square(Index column) const { return moments_.square(1 + column); }
  [[nodiscard]] double norm(Index column) const {
    return std::sqrt(std::max(square(column).high, 0.0));
  }
  /// The error of the product of columns i and j is about `error(i) * error(j)`.
  [[nodiscard]] double error(Index column) const { return moments_.errors[1 + column]; }
  /// A feature's variation up to this norm may be no more than the rounding of its values.
  [[nodiscard]] double data_noise(Index feature) const { return data_noise_[feature]; }

  /// What was added to each shifted column to centre it or, with no intercept, to restore it.
  [[nodiscard]] ExtendedSpan steps() const { return origins_.row(0); }
  /// Each column's mean or, with no intercept, 0.
  [[nodiscard]] ExtendedSpan centres() const { return origins_.row(1); }

  /// Turns products with the constant and the shifted features into those with these features.
  [[nodiscard]] Coefficients centred(const double* products) const;

 private:
  Moments moments_;
  ExtendedMatrix origins_;
  std::vector<double> data_noise_;
};

/// The matrix X'WX + penalty I. The moments must outlive it.
class NormalEquations {
 public:
  NormalEquations(const CentredMoments& moments, double penalty);

  [[nodiscard]] const CentredMoments& moments() const { return moments_; }
  [[nodiscard]] Index features() const { return moments_.features(); }
  [[nodiscard]] double penalty() const { return penalty_; }

  Extended operator()(Index i, Index j) const {
    const Extended product = moments_.row(i)[j];
    return i == j ? product + Extended{.high = penalty_} : product;
  }
  /// The root of a diagonal entry.
  [[nodiscard]] double norm(Index feature) const { return norms_[feature]; }
  /// The error of entry (i, j) is about `error(i) * error(j)`.
  [[nodiscard]] double error(Index feature) const { return errors_[feature]; }
  /// A feature's variation up to this norm may be no more than rounding.
  [[nodiscard]] double noise(Index feature) const { return noise_[feature]; }
  /// The features that vary by more than their noise.
  [[nodiscard]] const std::vector<Index>& varying() const { return varying_; }

 private:
  const CentredMoments& moments_;
  double penalty_;
  std::vector<double> norms_;
  std::vector<double> errors_;
  std::vector<double> noise_;
  std::vector<Index> varying_;
};

}  // namespace mlopt
