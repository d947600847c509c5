#include "linear/least_squares.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include "linear/solution.hpp"

namespace mlopt {
namespace {

/// The targets that share a penalty, and so a factorisation.
struct PenaltyGroup {
  double penalty = 0;
  std::vector<Index> targets;
  bool is_solved = false;
  LeastSquaresReport report;
};

/// Refinement takes passes for each penalty. Beyond a few, one extended pass for all is cheaper.
constexpr Index most_refined_penalties = 3;

std::vector<PenaltyGroup> group_by_penalty(const std::vector<double>& penalties) {
  std::vector<PenaltyGroup> groups;
  std::map<double, Index> positions;
  for (Index target = 0; target < std::ssize(penalties); ++target) {
    const auto [entry, is_new] = positions.try_emplace(penalties[target], std::ssize(groups));
    if (is_new) groups.emplace_back().penalty = penalties[target];
    groups[entry->second].targets.push_back(target);
  }
  return groups;
}

/// Tries `solve(equations, targets)` on each group that is not solved. Returns whether all are.
/// A few groups take turns on the calling thread, so that they can make passes.
template <class Solve>
bool solve_groups(std::vector<PenaltyGroup>& groups, const CentredMoments& moments,
                  const Solve& solve) {
  const auto solve_range = [&](Index first, Index end) {
    for (PenaltyGroup& group : std::span(groups).subspan(first, end - first)) {
      if (group.is_solved) continue;
      std::optional<LeastSquaresReport> report =
          solve(NormalEquations(moments, group.penalty), group.targets);
      group.is_solved = report.has_value();
      if (report) group.report = *std::move(report);
    }
  };
  const Index count = std::ssize(groups);
  const Index size = moments.features();
  // Beyond 1,024 columns, LAPACK has threads of its own.
  if (count <= most_refined_penalties || size > 1024) {
    solve_range(0, count);
  } else {
    parallel_ranges(count, 5000 + (size * size * (20 + (size / 16))), solve_range);
  }
  return std::ranges::all_of(groups, &PenaltyGroup::is_solved);
}

LeastSquaresReport joint_report(std::vector<PenaltyGroup> groups, Index targets) {
  if (groups.size() == 1) return std::move(groups[0].report);
  const auto error = [](const PenaltyGroup& group) { return group.report.error_estimate; };
  LeastSquaresReport joint = std::ranges::max_element(groups, {}, error)->report;
  joint.coefficients = Matrix(targets, joint.coefficients.columns());
  joint.intercepts.resize(targets);
  joint.residual_squares.resize(targets);
  for (const PenaltyGroup& group : groups) {
    for (Index row = 0; const Index target : group.targets) {
      joint.coefficients.set_row(target, group.report.coefficients[row]);
      joint.intercepts[target] = group.report.intercepts[row];
      joint.residual_squares[target] = group.report.residual_squares[row];
      ++row;
    }
  }
  return joint;
}

/// A column must not pass for constant because the moments are too rough to tell.
bool constants_are_certain(const NormalEquations& equations, bool rough) {
  for (Index i = 0; i < equations.features(); ++i) {
    if (equations.norm(i) > equations.noise(i)) continue;
    if (rough ? equations.error(i) > 0 : 8 * equations.error(i) > equations.noise(i)) return false;
  }
  return true;
}

/// Takes a solution from rough or plain moments to full accuracy, and names the way, or gives up.
/// With no `passes`, it cannot refine.
std::optional<std::string> make_accurate(Solution& solution, LinearPasses* passes, bool rough,
                                         const std::string& method) {
  if (solution.squared_condition() > 1e8 || solution.rank_in_doubt()) return {};
  // The weakest direction must stand well above what rounding alone would put there.
  const double coarsening = rough_rounding * rough_rounding / plain_error;
  if (rough && 32 * coarsening * solution.plain_contraction() > 1) return {};
  if (!rough && solution.error_estimate() <= accurate_enough && solution.residuals_resolved())
    return method;
  if (passes == nullptr ||
      !solution.refine_against_rows(*passes, rough ? 0.5 : solution.plain_contraction()) ||
      solution.error_estimate() > 100 * accurate_enough)
    return {};
  return method + ", refined against the data";
}

std::optional<LeastSquaresReport> solve_full_rank(const NormalEquations& equations,
                                                  std::span<const Index> targets,
                                                  LinearPasses* passes, bool rough) {
  const PlainFactor factor(equations);
  if (!factor.exists()) return {};
  Solution solution(equations, factor, targets);
  const std::optional method =
      make_accurate(solution, passes, rough, rough ? "Cholesky of rounded columns" : "Cholesky");
  if (!method) return {};
  return std::move(solution).report(*method);
}

/// For a few dependent columns, such as full sets of dummies, among well-conditioned ones.
std::optional<LeastSquaresReport> solve_deficient(const NormalEquations& equations,
                                                  std::span<const Index> targets,
                                                  LinearPasses& passes) {
  if (equations.penalty() > 0) return {};
  const PivotedFactor factor(equations);
  const Index dependent = std::ssize(factor.dependent());
  if (dependent == 0 || 3 * dependent > equations.features()) return {};
  Solution solution(equations, factor, targets);
  const std::optional method =
      make_accurate(solution, &passes, false, "pivoted Cholesky, minimum norm");
  NullSpace null_space(equations, factor);
  if (!method || !null_space.confirm(passes)) return {};
  solution.shorten(std::move(null_space));
  return std::move(solution).report(*method);
}

/// With no more passes to be had, or needed.
LeastSquaresReport solve_in_extended_precision(const NormalEquations& equations,
                                               std::span<const Index> targets) {
  if (const PlainFactor factor(equations); factor.exists()) {
    Solution solution(equations, factor, targets);
    if (solution.squared_condition() < 1e12 && !solution.rank_in_doubt()) {
      solution.refine_against_moments();
      return std::move(solution).report("Cholesky, refined in extended precision");
    }
  }
  const PivotedFactor factor(equations);
  Solution solution(equations, factor, targets);
  if (factor.dependent().empty())
    return std::move(solution).report("pivoted Cholesky in extended precision");
  solution.shorten(NullSpace(equations, factor));
  return std::move(solution).report("pivoted Cholesky in extended precision, minimum norm");
}

/// With `may_confirm`, dependences that plain moments suggest may be checked against the rows.
std::optional<LeastSquaresReport> solve_at(Precision precision, const NormalEquations& equations,
                                           std::span<const Index> targets, LinearPasses* passes,
                                           bool may_confirm) {
  if (precision == Precision::extended) return solve_in_extended_precision(equations, targets);
  const bool rough = precision == Precision::rough;
  if (!constants_are_certain(equations, rough)) return {};
  std::optional report = solve_full_rank(equations, targets, passes, rough);
  if (report || rough || !may_confirm || passes == nullptr) return report;
  return solve_deficient(equations, targets, *passes);
}

CentredMoments centre_for(Moments moments, const LeastSquaresOptions& options) {
  if (moments.targets() != std::ssize(options.penalties))
    throw std::invalid_argument("The moments must have one target for each penalty.");
  return {std::move(moments), options.intercept};
}

}  // namespace

LeastSquaresReport solve_moments(Moments moments, const LeastSquaresOptions& options) {
  std::vector<PenaltyGroup> groups = group_by_penalty(options.penalties);
  solve_groups(groups, centre_for(std::move(moments), options), solve_in_extended_precision);
  return joint_report(std::move(groups), std::ssize(options.penalties));
}

LeastSquaresReport fit_least_squares(LinearPasses& passes, const LeastSquaresOptions& options,
                                     Moments* kept) {
  std::vector<PenaltyGroup> groups = group_by_penalty(options.penalties);
  LinearPasses* const rows = std::ssize(groups) <= most_refined_penalties ? &passes : nullptr;
  for (const Precision precision : {Precision::rough, Precision::plain, Precision::extended}) {
    const bool rough = precision == Precision::rough;
    if (precision != Precision::extended && !passes.worth_trying(precision)) continue;
    if (rough && (kept != nullptr || groups.size() > 1)) continue;
    Moments moments = passes.moments(precision);
    if (rough && !std::isfinite(std::reduce(moments.errors.begin(), moments.errors.end())))
      continue;
    if (kept != nullptr) *kept = moments;
    const Precision given = !rough && moments.is_extended() ? Precision::extended : precision;
    const auto solve = [&](const NormalEquations& equations, std::span<const Index> targets) {
      // Kept moments must settle the rank by themselves.
      return solve_at(given, equations, targets, rows, kept == nullptr);
    };
    if (solve_groups(groups, centre_for(std::move(moments), options), solve)) break;
  }
  return joint_report(std::move(groups), std::ssize(options.penalties));
}

Matrix inverse_root(Moments moments, bool intercept, double penalty) {
  const CentredMoments centred(std::move(moments), intercept);
  return PivotedFactor(NormalEquations(centred, penalty)).inverse_root();
}

UnitVariances unit_variances(Moments moments, bool intercept) {
  const CentredMoments centred(std::move(moments), intercept);
  const NormalEquations equations(centred, 0);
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
    means[i] = centred.centres()[i];
  }
  if (intercept) variances[0] = (1 / centred.weight().high) + variance(means);
  return {.variances = variances, .rank = std::ssize(factor.basis())};
}

}  // namespace mlopt
