// A least-squares solution in progress: its Newton steps, and the estimates of its error.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "linear/least_squares.hpp"
#include "linear/null_space.hpp"

namespace mlopt {

/// Float64 moments are refined against the rows when their error estimate is above this.
constexpr double accurate_enough = 5e-13;

/// The coefficients of some targets that share a penalty, a row for each. Sizes and errors are
/// measured with each column scaled to norm 1. The arguments must outlive it.
class Solution {
 public:
  Solution(const NormalEquations& equations, const Factor& factor, std::span<const Index> targets);

  [[nodiscard]] double squared_condition() const { return largest_ * inverse_smallest_; }

  /// Whether some direction may be no more than noise, which only pivoting can settle.
  [[nodiscard]] bool rank_in_doubt() const;

  /// What a step leaves of an error, if only the rounding of float64 moments is at fault.
  [[nodiscard]] double plain_contraction() const { return inverse_smallest_ * float64_error(); }

  /// Until float64 rounding of the factor no longer shows, even in an intercept that cancels.
  void refine_against_moments();

  /// Steps until what is left to gain is negligible. Returns false if the steps do not shrink fast.
  /// `contraction` is the expected share of an error that a step leaves.
  bool refine_against_rows(LinearPasses& passes, double contraction);

  /// Moves to the coefficients of least norm that fit as well.
  void shorten(NullSpace null_space);

  [[nodiscard]] double error_estimate() const { return error_estimate_; }

  /// Whether the moments give every sum of squared residuals to eight digits.
  [[nodiscard]] bool residuals_resolved() const { return residuals_resolved_; }

  /// Gives the coefficients away.
  [[nodiscard]] LeastSquaresReport report(std::string method) &&;

 private:
  void estimate_spectrum();
  /// Calls `body(row)` for each row, on several threads, and returns the largest result.
  template <class Body>
  double largest_over_rows(const Body& body) const;
  /// Sets the squared residuals and the error estimate from the moments. Unless `refined`, the
  /// coefficients are straight from the factor.
  void assess(bool refined);
  /// Returns the largest relative change.
  double step_against_rows(LinearPasses& passes);
  /// Takes Newton's step, and returns its relative size.
  double step(Index row, const Coefficients& slope);

  /// Of the moments, or of float64 work on them if that is more.
  [[nodiscard]] double float64_error() const { return std::max(relative_error_, plain_error); }
  [[nodiscard]] Index count() const { return std::ssize(targets_); }
  [[nodiscard]] Index column_of(Index row) const { return features_ + targets_[row]; }
  [[nodiscard]] double squares_from_moments(Index row, bool refined) const;
  [[nodiscard]] double size(Index row) const;
  [[nodiscard]] Extended times_solution(ExtendedSpan values, Index row) const;
  [[nodiscard]] Extended remainder(Index row, ExtendedSpan quantities) const;
  [[nodiscard]] Coefficients gradient(Index row) const;

  const NormalEquations& equations_;
  const CentredMoments& moments_;
  const Factor& factor_;
  std::span<const Index> targets_;
  Index features_;
  ExtendedMatrix values_;
  std::vector<double> residual_squares_;
  /// The scaled matrix's largest eigenvalue, one over its smallest, and the error of its entries.
  double largest_ = 1;
  double inverse_smallest_ = 1;
  double relative_error_ = 0;
  double error_estimate_ = 0;
  bool residuals_resolved_ = true;
  Index refinements_ = 0;
};

}  // namespace mlopt
