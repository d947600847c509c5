#include "linear/solution.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "core/random.hpp"
#include "linear/kernels.hpp"

namespace mlopt {
namespace {

constexpr Index most_refinements = 12;

/// The error estimates are built from typical roundings, and a spectrum that is itself estimated.
/// This margin makes them hold in the tests against exact arithmetic.
constexpr double error_margin = 4;

}  // namespace

template <class Body>
double Solution::largest_over_rows(const Body& body) const {
  const Index cycles = 500 + (2 * features_ * features_);
  return std::ranges::max(map_ranges(count(), cycles, [&](Index first, Index end) {
    double largest = 0;
    for (Index row = first; row < end; ++row) largest = std::max(largest, body(row));
    return largest;
  }));
}

Solution::Solution(const NormalEquations& equations, const Factor& factor,
                   std::span<const Index> targets)
    : equations_(equations),
      moments_(equations.moments()),
      factor_(factor),
      targets_(targets),
      features_(equations.features()),
      values_(count(), features_),
      residual_squares_(count()) {
  estimate_spectrum();
  for (const Index i : factor.basis()) {
    relative_error_ =
        std::max(relative_error_, std::pow(equations.error(i) / equations.norm(i), 2));
  }
  factor.solve_targets(moments_, targets, values_);
  assess(false);
}

bool Solution::rank_in_doubt() const {
  return std::ranges::any_of(factor_.basis(), [&](Index i) {
    return 16 * inverse_smallest_ * std::pow(equations_.noise(i) / equations_.norm(i), 2) > 1;
  });
}

void Solution::refine_against_moments() {
  for (double change = 1; change > 1e-24 && refinements_ < most_refinements; ++refinements_) {
    change = largest_over_rows([&](Index row) { return step(row, gradient(row)); }) *
             squared_condition() * plain_error;
  }
  assess(true);
}

bool Solution::refine_against_rows(LinearPasses& passes, double contraction) {
  double remaining = 1;
  for (double last = 0; remaining > accurate_enough; ++refinements_) {
    const double change = step_against_rows(passes);
    if (last > 0) contraction = 2 * change / last;
    if (contraction > 0.5 || refinements_ == most_refinements) return false;
    // The first steps mostly remove the parts of the error that shrink fastest.
    remaining = change * std::min(last > 0 ? 5 * contraction : contraction, 1.0);
    last = change;
  }
  // What is left, the rounding of the residuals, and the rounding of their sums.
  const double misfit =
      largest_over_rows([&](Index row) { return std::sqrt(residual_squares_[row]) / size(row); });
  error_estimate_ = remaining + (error_margin * float64_error() *
                                 (std::sqrt(inverse_smallest_) + (inverse_smallest_ * misfit / 8)));
  return true;
}

void Solution::shorten(NullSpace null_space) {
  const double accuracy =
      error_margin * (null_space.is_confirmed() ? std::sqrt(inverse_smallest_) * float64_error()
                                                : inverse_smallest_ * relative_error_);
  null_space.factorise(accuracy);
  const double error = largest_over_rows([&](Index row) {
    const double size_before = size(row);
    Coefficients solution(features_);
    for (Index i = 0; i < features_; ++i) solution[i] = values_(row, i);
    solution = null_space.shortest(std::move(solution));
    for (Index i = 0; i < features_; ++i) values_.set(row, i, solution[i]);
    const double size_after = size(row);
    return accuracy +
           (((accuracy * size_before) + null_space.error_of_shortest(solution)) / size_after);
  });
  // Only extended moments can tell what that did to the residuals.
  const double error_before = error_estimate_;
  if (relative_error_ < plain_error / 2) assess(true);
  error_estimate_ = error_before + error;
}

LeastSquaresReport Solution::report(std::string method) && {
  std::vector<double> intercepts(count());
  parallel_ranges(count(), 100 + (2 * features_), [&](Index first, Index end) {
    for (Index row = first; row < end; ++row)
      intercepts[row] = remainder(row, moments_.centres()).high;
  });
  return {.coefficients = std::move(values_.high),
          .intercepts = std::move(intercepts),
          .residual_squares = std::move(residual_squares_),
          .rank = std::ssize(factor_.basis()),
          .condition = std::sqrt(squared_condition()),
          .error_estimate = error_estimate_,
          .refinements = refinements_,
          .method = std::move(method)};
}

/// The extreme eigenvalues: one bounded by a row sum, the other by inverse iteration.
void Solution::estimate_spectrum() {
  const std::vector<Index>& basis = factor_.basis();
  Random random(0);
  std::vector<double> inverse_norms(features_);
  for (const Index i : basis) inverse_norms[i] = 1 / equations_.norm(i);
  Coefficients vector(features_);
  for (const Index i : basis) {
    const double* row = moments_.row(i).high;
    double sum = equations_.penalty() * inverse_norms[i];
    for (const Index j : basis) sum += std::abs(row[j]) * inverse_norms[j];
    largest_ = std::max(largest_, sum * inverse_norms[i]);
    vector[i].high = (random.uniform() - 0.5) * equations_.norm(i);
  }
  for (int iteration = 0; iteration < 3 && !basis.empty(); ++iteration) {
    vector = factor_.solve(vector);
    double squares = 0;
    for (const Index i : basis) squares += std::pow(vector[i].high * equations_.norm(i), 2);
    const double growth = std::sqrt(squares);
    if (iteration > 0) inverse_smallest_ = std::max(growth, 1.0);
    for (const Index i : basis)
      vector[i] = {.high = vector[i].high * equations_.norm(i) / growth * equations_.norm(i)};
  }
}

/// |y - Xb|^2 = y'y - b'(X'y + penalty b + gradient). Straight from a float64 factor, the gradient
/// and all the low parts are no more than its rounding.
double Solution::squares_from_moments(Index row, bool refined) const {
  const Index column = column_of(row);
  const ExtendedSpan side = moments_.row(column);
  if (!refined && factor_.rounding() == plain_error) {
    const double* const values = values_.high[row];
    double explained = 0;
    for (Index i = 0; i < features_; ++i)
      explained += values[i] * (side.high[i] + (equations_.penalty() * values[i]));
    return moments_.square(column).high - explained;
  }
  const Extended penalty{.high = equations_.penalty()};
  const Coefficients slope = gradient(row);
  Extended squares = moments_.square(column);
  for (Index i = 0; i < features_; ++i)
    squares = squares - (values_(row, i) * (side[i] + (penalty * values_(row, i)) + slope[i]));
  return squares.high;
}

void Solution::assess(bool refined) {
  const double matrix_error =
      refined ? relative_error_ : std::max(relative_error_, factor_.rounding());
  std::atomic<bool> resolved = true;
  const double sides = largest_over_rows([&](Index row) {
    const Index column = column_of(row);
    const double squares = squares_from_moments(row, refined);
    double error = std::pow(moments_.error(column), 2);
    for (Index i = 0; i < features_; ++i)
      error += std::pow(values_.high[row][i] * equations_.error(i), 2);
    residual_squares_[row] = squares > error ? squares : 0;
    if (error > 1e-8 * residual_squares_[row]) resolved = false;
    return matrix_error + (std::sqrt(relative_error_) * moments_.error(column) / size(row));
  });
  residuals_resolved_ = resolved;
  error_estimate_ = plain_error + (error_margin * inverse_smallest_ * sides);
}

double Solution::step_against_rows(LinearPasses& passes) {
  const double penalty = equations_.penalty();
  Matrix combinations(moments_.targets(), 1 + features_);
  for (Index row = 0; row < count(); ++row) {
    double* const combination = combinations[targets_[row]];
    for (Index i = 0; i < features_; ++i) {
      values_.low[row][i] = 0;
      combination[1 + i] = -values_.high[row][i];
    }
    combination[0] = remainder(row, moments_.steps()).high;
  }
  const Residuals residuals = passes.residuals(combinations, true);
  return largest_over_rows([&](Index row) {
    const Index target = targets_[row];
    Coefficients slope = moments_.centred(residuals.gradients[target]);
    for (Index i = 0; i < features_; ++i) slope[i].high -= penalty * values_.high[row][i];
    const double change = step(row, slope);
    // The step lowers the squares by its product with their slope, to second order.
    double squares = residuals.squares[target];
    for (Index i = 0; i < features_; ++i) {
      const double before = -combinations[target][1 + i];
      const double moved = (values_(row, i) - Extended{.high = before}).high;
      squares -= moved * (slope[i].high + (penalty * ((2 * before) + moved)));
    }
    residual_squares_[row] = std::max(squares, 0.0);
    return change;
  });
}

double Solution::step(Index row, const Coefficients& slope) {
  const Coefficients change = factor_.solve(slope);
  double squares = 0;
  for (const Index i : factor_.basis()) {
    values_.add(row, i, change[i]);
    squares += std::pow(change[i].high * equations_.norm(i), 2);
  }
  return std::sqrt(squares) / size(row);
}

/// Of the coefficients, but not so small beside the target that relative errors lose meaning.
double Solution::size(Index row) const {
  const Index column = column_of(row);
  double squares = 0;
  for (Index i = 0; i < features_; ++i)
    squares += std::pow(values_.high[row][i] * equations_.norm(i), 2);
  return std::max(
      {std::sqrt(squares), 1e-3 * moments_.norm(column), moments_.error(column), 1e-300});
}

Extended Solution::times_solution(ExtendedSpan values, Index row) const {
  return linear_kernels().dot(values, values_.row(row), features_);
}

/// The target's quantity, less the coefficients times those of the features.
Extended Solution::remainder(Index row, ExtendedSpan quantities) const {
  return quantities[column_of(row)] - times_solution(quantities, row);
}

Coefficients Solution::gradient(Index row) const {
  const Extended penalty{.high = equations_.penalty()};
  Coefficients slope(features_);
  for (Index i = 0; i < features_; ++i) {
    slope[i] = moments_.row(column_of(row))[i] - times_solution(moments_.row(i), row) -
               (penalty * values_(row, i));
  }
  return slope;
}

}  // namespace mlopt
