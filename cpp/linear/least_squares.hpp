// Least squares by the normal equations, in as much precision as the problem turns out to need.
#pragma once

#include <string>
#include <vector>

#include "linear/normal_equations.hpp"
#include "linear/passes.hpp"

namespace mlopt {

struct LeastSquaresOptions {
  bool intercept = true;
  /// For each target, the weight of the squared norm of its coefficients.
  std::vector<double> penalties;
};

/// With several penalties, the figures are those of the one whose error estimate is worst.
struct LeastSquaresReport {
  /// Targets by features.
  Matrix coefficients;
  std::vector<double> intercepts;
  /// For each target, the weighted sum of squared residuals.
  std::vector<double> residual_squares;
  Index rank = 0;
  /// Of the independent columns of X, centred if there is an intercept and scaled to norm 1.
  double condition = 1;
  /// The relative error of the coefficients in those units, for the worst target.
  double error_estimate = 0;
  Index refinements = 0;
  std::string method;
};

/// Tries moments of rising precision, with refinement against the rows. If `kept` is set, it gets
/// the moments that were used, and those are never rough.
LeastSquaresReport fit_least_squares(LinearPasses& passes, const LeastSquaresOptions& options,
                                     Moments* kept);

LeastSquaresReport solve_moments(Moments moments, const LeastSquaresOptions& options);

/// A matrix T, of features by the rank, such that T'(X'WX + penalty I)T is the identity.
Matrix inverse_root(Moments moments, bool intercept, double penalty);

struct UnitVariances {
  /// Of the intercept and then each coefficient, for residuals of variance 1. NaN for any that the
  /// data do not determine, and for an intercept that is not fitted.
  std::vector<double> variances;
  Index rank = 0;
};

UnitVariances unit_variances(Moments moments, bool intercept);

}  // namespace mlopt
