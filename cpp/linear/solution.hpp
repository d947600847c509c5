// A least-squares solution in progress: its Newton steps, and the estimates of its error.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/random.hpp"
#include "linear/kernels.hpp"
#include "linear/least_squares.hpp"
#include "linear/null_space.hpp"

namespace mlopt {

/// Float64 moments are refined against the rows when their error estimate is above this.
constexpr double accurate_enough = 5e-13;

/// Sizes and errors are measured with each column scaled to norm 1.
class Solution {
 public:
  Solution(const NormalEquations& equations, const Factor& factor)
      : equations_(equations), factor_(factor), values_(equations.targets(), equations.features()) {
    estimate_spectrum();
    for (Index target = 0; target < equations.targets(); ++target) step(target, gradient(target));
  }

  [[nodiscard]] double squared_condition() const { return largest_ * inverse_smallest_; }

  /// Whether some direction may be no more than noise, which only pivoting can settle.
  [[nodiscard]] bool rank_in_doubt() const {
    return std::ranges::any_of(factor_.basis(), [&](Index feature) {
      return 16 * inverse_smallest_ *
                 std::pow(equations_.noise(feature) / equations_.norm(feature), 2) >
             1;
    });
  }

  /// Until float64 rounding of the factor no longer shows, even in an intercept that cancels.
  void refine_against_moments() {
    for (double change = 1; change > 1e-24 && refinements_ < 12; ++refinements_) {
      change = 0;
      for (Index target = 0; target < equations_.targets(); ++target) {
        change = std::max(change, step(target, gradient(target)));
      }
      change *= squared_condition() * plain_error;
    }
  }

  /// Steps until what is left to gain is negligible, and updates `report`. Returns false if the
  /// steps do not shrink fast. `contraction` is the expected share of an error that a step leaves.
  bool refine_against_rows(LinearPasses& passes, double contraction, LeastSquaresReport& report) {
    std::vector<double> squares;
    double remaining = 1;
    for (double last = 0; remaining > accurate_enough; ++refinements_) {
      const double change = step_against_rows(passes, squares);
      if (last > 0) contraction = 2 * change / last;
      if (contraction > 0.5 || refinements_ == 12) return false;
      // The first steps mostly remove the parts of the error that shrink fastest.
      remaining = change * std::min(last > 0 ? 5 * contraction : contraction, 1.0);
      last = change;
    }
    report = this->report(report.method + ", refined against the data");
    report.residual_squares = squares;
    // What is left, the rounding of the residuals, and the rounding of their sums.
    double misfit = 0;
    for (Index target = 0; target < equations_.targets(); ++target)
      misfit = std::max(misfit, std::sqrt(squares[target]) / size(target));
    report.error_estimate =
        remaining +
        (relative_error() * (std::sqrt(inverse_smallest_) + (inverse_smallest_ * misfit / 8)));
    return true;
  }

  /// What a step leaves of an error, if only the rounding of float64 moments is at fault.
  [[nodiscard]] double plain_contraction() const { return inverse_smallest_ * relative_error(); }

  void shorten(const NullSpace& null_space) {
    for (Index target = 0; target < equations_.targets(); ++target) {
      Coefficients solution(equations_.features());
      for (Index i = 0; i < equations_.features(); ++i) solution[i] = values_(target, i);
      solution = null_space.shortest(std::move(solution));
      for (Index i = 0; i < equations_.features(); ++i) values_.set(target, i, solution[i]);
    }
  }

  /// Whether the moments give every sum of squared residuals to eight digits.
  [[nodiscard]] bool residuals_resolved(const LeastSquaresReport& report) const {
    for (Index target = 0; target < equations_.targets(); ++target) {
      if (residual_error(target) > 1e-8 * report.residual_squares[target]) return false;
    }
    return true;
  }

  [[nodiscard]] LeastSquaresReport report(std::string method) const {
    LeastSquaresReport report;
    report.coefficients = values_.high;
    report.rank = std::ssize(factor_.basis());
    report.condition = std::sqrt(squared_condition());
    report.error_estimate = plain_error;
    report.refinements = refinements_;
    report.method = std::move(method);
    for (Index target = 0; target < equations_.targets(); ++target) {
      report.intercepts.push_back(remainder(target, &NormalEquations::centre).high);
      const double squares = residual_squares(target);
      report.residual_squares.push_back(squares > residual_error(target) ? squares : 0);
      const double sides =
          relative_error() + (std::sqrt(relative_error()) *
                              equations_.error(equations_.column_of(target)) / size(target));
      report.error_estimate = std::max(report.error_estimate, inverse_smallest_ * sides);
    }
    return report;
  }

 private:
  /// Returns the largest relative change, and the squared residuals from before it.
  double step_against_rows(LinearPasses& passes, std::vector<double>& squares) {
    const Index features = equations_.features();
    Matrix combinations(equations_.targets(), 1 + features + equations_.targets());
    for (Index target = 0; target < combinations.rows(); ++target) {
      for (Index i = 0; i < features; ++i) {
        values_.low[target][i] = 0;
        combinations[target][1 + i] = -values_.high[target][i];
      }
      combinations[target][1 + equations_.column_of(target)] = 1;
      combinations[target][0] = remainder(target, &NormalEquations::step).high;
    }
    const Residuals residuals = passes.residuals(combinations);
    squares = residuals.squares;
    double change = 0;
    for (Index target = 0; target < combinations.rows(); ++target) {
      Coefficients slope = equations_.centred(residuals.gradients[target]);
      for (Index i = 0; i < features; ++i)
        slope[i].high -= equations_.options().penalty * values_.high[target][i];
      change = std::max(change, step(target, slope));
      // The step lowers the squares by its product with their slope, to second order.
      for (Index i = 0; i < features; ++i) {
        const double before = -combinations[target][1 + i];
        const double moved = (values_(target, i) - Extended{.high = before}).high;
        squares[target] -=
            moved * (slope[i].high + (equations_.options().penalty * ((2 * before) + moved)));
      }
      squares[target] = std::max(squares[target], 0.0);
    }
    return change;
  }

  /// The extreme eigenvalues: one bounded by a row sum, the other by inverse iteration.
  void estimate_spectrum() {
    const std::vector<Index>& basis = factor_.basis();
    Random random(0);
    std::vector<double> inverse_norms(equations_.features());
    for (const Index i : basis) inverse_norms[i] = 1 / equations_.norm(i);
    Coefficients vector(equations_.features());
    for (const Index i : basis) {
      const double* row = equations_.row(i).high;
      double sum = 0;
      for (const Index j : basis) sum += std::abs(row[j]) * inverse_norms[j];
      largest_ = std::max(largest_, sum * inverse_norms[i]);
      vector[i].high = (random.uniform() - 0.5) / inverse_norms[i];
    }
    for (int iteration = 0; iteration < 3 && !basis.empty(); ++iteration) {
      vector = factor_.solve(vector);
      double squares = 0;
      for (const Index i : basis) squares += std::pow(vector[i].high / inverse_norms[i], 2);
      const double growth = std::sqrt(squares);
      if (iteration > 0) inverse_smallest_ = std::max(growth, 1.0);
      for (const Index i : basis)
        vector[i] = {.high = vector[i].high / inverse_norms[i] / growth / inverse_norms[i]};
    }
  }

  /// Of the matrix's entries.
  [[nodiscard]] double relative_error() const {
    double error = 0;
    for (const Index i : factor_.basis())
      error = std::max(error, equations_.error(i) / equations_.norm(i));
    return error * error;
  }

  /// Of the coefficients, but not so small beside the target that relative errors lose meaning.
  [[nodiscard]] double size(Index target) const {
    const Index column = equations_.column_of(target);
    double squares = 0;
    for (Index i = 0; i < equations_.features(); ++i)
      squares += std::pow(values_.high[target][i] * equations_.norm(i), 2);
    return std::max(
        {std::sqrt(squares), 1e-3 * equations_.norm(column), equations_.error(column), 1e-300});
  }

  [[nodiscard]] Extended times_solution(Index column, Index target) const {
    return linear_kernels().dot(equations_.row(column), values_.row(target), equations_.features());
  }

  [[nodiscard]] Coefficients gradient(Index target) const {
    Coefficients slope(equations_.features());
    for (Index i = 0; i < equations_.features(); ++i)
      slope[i] = equations_(equations_.column_of(target), i) - times_solution(i, target);
    return slope;
  }

  /// Takes Newton's step, and returns its relative size.
  double step(Index target, const Coefficients& slope) {
    const Coefficients change = factor_.solve(slope);
    double squares = 0;
    for (const Index i : factor_.basis()) {
      values_.add(target, i, change[i]);
      squares += std::pow(change[i].high * equations_.norm(i), 2);
    }
    return std::sqrt(squares) / size(target);
  }

  /// A quantity of the target, less the coefficients times the same quantity of the features.
  [[nodiscard]] Extended remainder(Index target,
                                   Extended (NormalEquations::*quantity)(Index) const) const {
    Extended rest = (equations_.*quantity)(equations_.column_of(target));
    for (Index i = 0; i < equations_.features(); ++i)
      rest = rest - ((equations_.*quantity)(i)*values_(target, i));
    return rest;
  }

  [[nodiscard]] double residual_squares(Index target) const {
    const Index column = equations_.column_of(target);
    const Extended penalty{.high = equations_.options().penalty};
    const Coefficients slope = gradient(target);
    Extended squares = equations_(column, column) - times_solution(column, target);
    for (Index i = 0; i < equations_.features(); ++i) {
      squares = squares - (values_(target, i) * (slope[i] + (penalty * values_(target, i))));
    }
    return squares.high;
  }

  [[nodiscard]] double residual_error(Index target) const {
    double squares = std::pow(equations_.error(equations_.column_of(target)), 2);
    for (Index i = 0; i < equations_.features(); ++i)
      squares += std::pow(values_.high[target][i] * equations_.error(i), 2);
    return squares;
  }

  const NormalEquations& equations_;
  const Factor& factor_;
  ExtendedMatrix values_;
  double largest_ = 1;
  double inverse_smallest_ = 1;
  Index refinements_ = 0;
};

}  // namespace mlopt
