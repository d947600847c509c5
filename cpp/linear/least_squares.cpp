#include "linear/least_squares.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "linear/solution.hpp"

namespace mlopt {
namespace {

/// A column must not pass for constant because the moments are too rough to tell.
bool constants_are_certain(const NormalEquations& equations) {
  for (Index i = 0; i < equations.features(); ++i) {
    if (equations.norm(i) <= equations.noise(i) && 8 * equations.error(i) > equations.noise(i))
      return false;
  }
  return true;
}

/// Takes a solution from rough or plain moments to full accuracy, or gives up.
std::optional<LeastSquaresReport> finish(Solution& solution, LinearPasses& passes, bool rough,
                                         std::string method) {
  if (solution.squared_condition() > 1e8 || solution.rank_in_doubt()) return {};
  // The weakest direction must stand well above what rounding alone would put there.
  const double coarsening = rough_rounding * rough_rounding / plain_error;
  if (rough && 32 * coarsening * solution.plain_contraction() > 1) return {};
  LeastSquaresReport report = solution.report(std::move(method));
  if (!rough && report.error_estimate <= accurate_enough && solution.residuals_resolved(report))
    return report;
  if (!solution.refine_against_rows(passes, rough ? 0.5 : solution.plain_contraction(), report))
    return {};
  if (report.error_estimate > 100 * accurate_enough) return {};
  return report;
}

std::optional<LeastSquaresReport> solve_full_rank(LinearPasses& passes,
                                                  const NormalEquations& equations, bool rough) {
  const PlainFactor factor(equations);
  if (!factor.exists()) return {};
  Solution solution(equations, factor);
  return finish(solution, passes, rough, rough ? "Cholesky of rounded columns" : "Cholesky");
}

/// For a few dependent columns, such as full sets of dummies, among well-conditioned ones.
std::optional<LeastSquaresReport> solve_deficient(LinearPasses& passes,
                                                  const NormalEquations& equations) {
  if (equations.options().penalty > 0) return {};
  const PivotedFactor factor(equations);
  const Index dependent = std::ssize(factor.dependent());
  if (dependent == 0 || 3 * dependent > equations.features()) return {};
  Solution solution(equations, factor);
  const std::optional report = finish(solution, passes, false, "pivoted Cholesky, minimum norm");
  NullSpace null_space(equations, factor);
  if (!report || !null_space.confirm(passes)) return {};
  solution.shorten(null_space);
  LeastSquaresReport shortened = solution.report(report->method);
  shortened.residual_squares = report->residual_squares;
  shortened.error_estimate = report->error_estimate;
  return shortened;
}

}  // namespace

LeastSquaresReport solve_moments(const Moments& moments, LeastSquaresOptions options) {
  const NormalEquations equations(moments, options);
  if (const PlainFactor factor(equations); factor.exists()) {
    Solution solution(equations, factor);
    if (solution.squared_condition() < 1e12 && !solution.rank_in_doubt()) {
      solution.refine_against_moments();
      return solution.report("Cholesky, refined in extended precision");
    }
  }
  const PivotedFactor factor(equations);
  Solution solution(equations, factor);
  if (factor.dependent().empty()) return solution.report("pivoted Cholesky in extended precision");
  solution.shorten(NullSpace(equations, factor));
  return solution.report("pivoted Cholesky in extended precision, minimum norm");
}

LeastSquaresReport fit_least_squares(LinearPasses& passes, LeastSquaresOptions options,
                                     Moments* kept) {
  const auto measure = [&](Precision precision) {
    Moments moments = passes.moments(precision);
    if (kept != nullptr) *kept = moments;
    return moments;
  };
  for (const Precision precision : {Precision::rough, Precision::plain}) {
    const bool rough = precision == Precision::rough;
    if (!passes.worth_trying(precision) || (rough && kept != nullptr)) continue;
    Moments moments = measure(precision);
    if (!std::ranges::all_of(moments.errors, [](double error) { return std::isfinite(error); }))
      continue;
    const NormalEquations equations(std::move(moments), options);
    if (!constants_are_certain(equations)) continue;
    std::optional report = solve_full_rank(passes, equations, rough);
    // Kept moments must settle the rank by themselves.
    if (!report && !rough && kept == nullptr) report = solve_deficient(passes, equations);
    if (report) return *std::move(report);
  }
  return solve_moments(measure(Precision::extended), options);
}

UnitVariances unit_variances(const Moments& moments, bool intercept) {
  const NormalEquations equations(moments, {.intercept = intercept});
  const PivotedFactor factor(equations);
  const NullSpace null_space(equations, factor);
  const Index features = equations.features();
  const auto variance = [&](const Coefficients& weights) {
    const Coefficients solved = factor.solve(weights);
    Extended total;
    for (Index i = 0; i < features; ++i) {
      const bool constant = !std::ranges::binary_search(equations.varying(), i);
      if (constant && weights[i].high != 0) return std::numeric_limits<double>::quiet_NaN();
      total = total + (weights[i] * solved[i]);
    }
    return null_space.determines(weights) ? total.high : std::numeric_limits<double>::quiet_NaN();
  };
  std::vector<double> variances(1 + features, std::numeric_limits<double>::quiet_NaN());
  Coefficients means(features);
  for (Index i = 0; i < features; ++i) {
    Coefficients alone(features);
    alone[i].high = 1;
    variances[1 + i] = variance(alone);
    means[i] = equations.centre(i);
  }
  if (intercept) variances[0] = (1 / equations.weight().high) + variance(means);
  return {.variances = variances, .rank = std::ssize(factor.basis())};
}

}  // namespace mlopt
