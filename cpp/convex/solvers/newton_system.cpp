#include "convex/solvers/newton_system.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/conjugate_gradients.hpp"
#include "core/errors.hpp"

namespace mlopt {
namespace {

/// A coordinate with next to no curvature gets enough that its step promises no more than a
/// thousand times the objective. That has no units, and vanishes with the gradient.
double least_curvature(double slope, double objective) {
  return (1e-3 * slope * (slope / (objective + 1e-300))) + 1e-300;
}

Values gathered(const Values& values, const std::vector<Index>& positions) {
  Values part(positions.size());
  for (Index i = 0; i < std::ssize(part); ++i) part[i] = values[positions[i]];
  return part;
}

}  // namespace

NewtonSystem::NewtonSystem(const Objective& objective, const DataShape& shape)
    : objective_(objective), columns_(shape.columns), costs_(shape, objective.outputs) {}

Step NewtonSystem::solve(ConvexPasses& passes, const Iterate& here, double accuracy) {
  if (std::vector<Index> chosen = working_set(here); chosen != chosen_) {
    chosen_ = std::move(chosen);
    positions_.clear();
    for (Index output = 0; output < objective_.outputs; ++output) {
      for (const Index column : chosen_) positions_.push_back((output * (columns_ + 1)) + column);
    }
    forget();
  }
  if (chosen_.empty()) return widened(here, {});
  const Index count = std::ssize(chosen_);
  const double curved_share = here.totals.curved_rows / costs_.rows();
  const bool can_factorise = costs_.can_factorise(count);
  factorised_ = costs_.favours_factorisation(count) || (must_factorise_ && can_factorise);

  Step step;
  if (factorised_) {
    step = hessian_.rows() > 0 ? factorised_step(here) : Step{};
    step.fresh = !still_serves(step, curved_share / std::max(thinning(here), 1.0));
    if (step.fresh) {
      measure_hessian(passes, here);
      step = factorised_step(here);
      if (misled_) step = refined(std::move(step), passes, here);
    }
  } else {
    const bool sweeps = objective_.penalty.lasso > 0;
    const double affordable = costs_.factorisation(count, curved_share) /
                              (sweeps ? costs_.sweep(curved_share) : costs_.pass(curved_share));
    const Index max_passes = can_factorise ? 10 + static_cast<Index>(affordable) : 500;
    const IteratedStep found = iterated_step(passes, here, accuracy, max_passes);
    // On a singular Hessian, active sets must drop the surplus columns one by one, which costs many
    // factorisations. Sweeps of sparse columns are then the quicker, however slowly they converge.
    const bool singular = static_cast<double>(count) > here.totals.curved_rows;
    if (!found.converged && !(sweeps && singular && costs_.sparse())) prefer_factorisation();
    step = widened(here, found.step);
  }
  last_promise_ = step.promise;
  return step;
}

IteratedStep NewtonSystem::iterated_step(ConvexPasses& passes, const Iterate& here, double accuracy,
                                         Index max_passes) const {
  if (objective_.penalty.lasso == 0)
    return conjugate_gradient_step(passes, here, accuracy, max_passes);
  const StepProblem problem = restricted(here);
  Values least = problem.gradient;
  for (double& entry : least) entry = least_curvature(entry, here.objective);
  return lasso_step(problem, passes.column_blocks(chosen_), least, accuracy, max_passes);
}

void NewtonSystem::learn(const Values& step, const Values& change) {
  if (hessian_.rows() == 0 || objective_.penalty.lasso > 0) return;
  Secant secant(gathered(step, positions_), gathered(change, positions_));
  if (secant.product > 0) secants_.add(std::move(secant));
}

void NewtonSystem::inherit(NewtonSystem&& sample) {
  chosen_ = std::move(sample.chosen_);
  positions_ = std::move(sample.positions_);
  hessian_ = std::move(sample.hessian_);
  factor_ = std::move(sample.factor_);
}

const char* NewtonSystem::method() const {
  if (objective_.penalty.lasso > 0)
    return factorised_ ? "proximal Newton with active sets"
                       : "proximal Newton with coordinate descent";
  return factorised_ ? "Newton with Cholesky" : "Newton with conjugate gradients";
}

/// With a lasso and many columns: those in use, and as many again of those that pull hardest.
std::vector<Index> NewtonSystem::working_set(const Iterate& here) const {
  const double lasso = objective_.penalty.lasso;
  const bool all = lasso == 0 || costs_.factorisation(columns_ + 1) <= 3 * costs_.pass();
  std::vector<Index> chosen(all ? columns_ : 0);
  std::iota(chosen.begin(), chosen.end(), 0);
  std::vector<std::pair<double, Index>> pulling;
  for (Index column = 0; column < columns_ && !all; ++column) {
    bool in_use = false;
    double pull = 0;
    for (Index i = column; i < std::ssize(here.gradient); i += columns_ + 1) {
      in_use = in_use || here.point[i] != 0;
      pull = std::max(pull, std::abs(here.gradient[i]));
    }
    if (in_use) chosen.push_back(column);
    if (!in_use && pull > lasso) pulling.emplace_back(-pull, column);
  }
  if (!all) {
    const Index added = std::min(std::ssize(pulling), std::max<Index>(std::ssize(chosen), 200));
    std::nth_element(pulling.begin(), pulling.begin() + added, pulling.end());
    for (Index i = 0; i < added; ++i) chosen.push_back(pulling[i].second);
    std::ranges::sort(chosen);
  }
  if (objective_.intercept) chosen.push_back(columns_);
  return chosen;
}

StepProblem NewtonSystem::restricted(const Iterate& here) const {
  StepProblem problem;
  problem.gradient = gathered(here.gradient, positions_);
  for (const Index position : positions_) {
    problem.coefficients.push_back(here.point[position]);
    problem.penalties.push_back(position % (columns_ + 1) < columns_ ? objective_.penalty
                                                                     : Penalty{});
  }
  return problem;
}

/// From the working set to the whole model. The softmax ignores what all classes share, so rounding
/// would decide that part of the step. The penalty decides it instead.
Step NewtonSystem::widened(const Iterate& here, const Values& part) const {
  Step step{.direction = Values(here.gradient.size())};
  Values& direction = step.direction;
  for (Index i = 0; i < std::ssize(part); ++i) direction[positions_[i]] = part[i];
  const Penalty penalty = objective_.penalty;
  const Index length = columns_ + 1;
  for (Index place = 0; place < std::ssize(chosen_) && objective_.outputs > 1; ++place) {
    const Index column = chosen_[place];
    Values reached;
    for (Index i = column; i < std::ssize(direction); i += length)
      reached.push_back(here.point[i] + direction[i]);
    const double shift = (column < columns_ ? penalty : Penalty{}).best_shift(reached);
    for (Index i = column, k = 0; i < std::ssize(direction); i += length, ++k)
      direction[i] = reached[k] == shift ? -here.point[i] : direction[i] - shift;
  }
  step.promise = -inner(here.gradient, direction);
  for (Index i = 0; i < std::ssize(part) && penalty.lasso > 0; ++i) {
    if (positions_[i] % length < columns_)
      step.promise -= penalty.lasso_change(here.point[positions_[i]], direction[positions_[i]]);
  }
  return step;
}

/// A Hessian from m rows for each coefficient leaves about 1 / m of the promise after its step. The
/// rows of a rounded corner are too few to thin, and an estimate of the gap needs them all.
double NewtonSystem::thinning(const Iterate& here) const {
  const Loss& loss = objective_.loss;
  if (objective_.penalty.none() || (loss.piecewise() && std::isfinite(loss.steepest()))) return 0;
  const auto count = static_cast<double>(chosen_.size());
  const double surplus = here.totals.curved_rows / (rows_per_coefficient_ * count);
  // The rows are read either way, so products that cost much less than that are worth keeping.
  const double passes = costs_.factorisation(std::ssize(chosen_)) / costs_.pass();
  return passes < 3 || surplus < 0.05 ? 0 : std::min(surplus, passes / 2);
}

/// A fresh step near the optimum divides the promise by about e^5. An old Hessian serves while its
/// steps do as well for their cost. Only true Newton steps show where there is no optimum.
bool NewtonSystem::still_serves(const Step& step, double curved_share) const {
  if (objective_.may_lack_optimum()) return false;
  const double passes = costs_.factorisation(std::ssize(chosen_), curved_share) / costs_.pass();
  return step.promise > 0 && step.promise <= last_promise_ * std::exp(-5 / (1 + passes));
}

void NewtonSystem::measure_hessian(ConvexPasses& passes, const Iterate& here) {
  const Index size = std::ssize(positions_);
  factor_ = {};
  hessian_ = {};
  hessian_ = Matrix(size, size, passes.hessian(chosen_, thinning(here)).data());
  for (Index i = 0; i < size; ++i) {
    double& diagonal = hessian_[i][i];
    if (!std::isfinite(diagonal)) reject_overflow();
    if (positions_[i] % (columns_ + 1) < columns_) diagonal += objective_.penalty.ridge;
    diagonal = std::max(diagonal, least_curvature(here.gradient[positions_[i]], here.objective));
    for (Index j = 0; j < i; ++j) hessian_[j][i] = hessian_[i][j];
  }
  secants_.clear();
  if (objective_.penalty.lasso > 0) return;
  std::vector<Index> all(size);
  std::iota(all.begin(), all.end(), 0);
  factor_ = definite_factor(hessian_, all);
}

Step NewtonSystem::factorised_step(const Iterate& here) const {
  if (objective_.penalty.lasso > 0) return widened(here, lasso_step(restricted(here), hessian_));
  Values step = secants_.times(gathered(here.gradient, positions_),
                               [&](Values& vector) { vector = factor_.solve(std::move(vector)); });
  rescale(step, -1);
  return widened(here, step);
}

/// Forming the Hessian squares X's condition, and can leave a pivot with little but rounding.
/// Products with X and then with its transpose keep those digits. With exact line searches on the
/// quadratic, secant steps are preconditioned conjugate gradients. They keep the step's signs.
Step NewtonSystem::refined(Step step, ConvexPasses& passes, const Iterate& here) const {
  const Penalty penalty = objective_.penalty;
  // With no penalty the lost curvature may be none, and the softmax always has some such.
  if (penalty.none() || objective_.outputs > 1) return step;
  Values total = gathered(step.direction, positions_);
  const StepProblem problem = restricted(here);
  std::vector<Index> free;
  for (Index i = 0; i < std::ssize(total); ++i) {
    if (problem.penalties[i].lasso == 0 || problem.coefficients[i] + total[i] != 0)
      free.push_back(i);
  }
  const Cholesky factor = definite_factor(hessian_, free);
  bool lost = false;
  for (Index a = 0; a < factor.size(); ++a)
    lost = lost || factor.upper()[a][a] < 1e-6 * std::sqrt(hessian_[free[a]][free[a]]);
  if (!lost) return step;

  const auto times = [&](const Values& vector) {
    Values image = gathered(passes.hessian_times(widened(here, vector).direction), positions_);
    for (Index i = 0; i < std::ssize(image); ++i)
      image[i] += problem.penalties[i].ridge * vector[i];
    return image;
  };
  Values slopes = moved(times(total), 1, problem.gradient);
  for (const Index i : free)
    slopes[i] += std::copysign(problem.penalties[i].lasso, problem.coefficients[i] + total[i]);
  constexpr Index most_products = 40;
  Secants secants(most_products);
  double gain = std::abs(step.promise);
  for (Index count = 0; count < most_products; ++count) {
    Values residual = gathered(slopes, free);
    Values ascent =
        secants.times(residual, [&](Values& vector) { vector = factor.solve(std::move(vector)); });
    Values direction(total.size());
    for (Index a = 0; a < std::ssize(free); ++a) direction[free[a]] = ascent[a];
    const Values image = times(direction);
    const double best = inner(residual, ascent) / inner(direction, image);
    if (best <= 0 || !std::isfinite(best)) break;
    const auto [length, blocker] = first_zero(problem, total, direction, -best);
    add_multiple(total, length, direction);
    add_multiple(slopes, length, image);
    if (blocker >= 0) total[blocker] = -problem.coefficients[blocker];
    const double gained = -length * inner(residual, ascent);
    gain += gained;
    if (blocker >= 0 || gained < 1e-8 * gain) break;
    secants.add({std::move(ascent), gathered(image, free)});
  }
  return widened(here, total);
}

IteratedStep NewtonSystem::conjugate_gradient_step(ConvexPasses& passes, const Iterate& here,
                                                   double accuracy, Index max_passes) const {
  const double ridge = objective_.penalty.ridge;
  Values diagonal = passes.hessian_diagonal();
  if (!std::isfinite(std::reduce(diagonal.begin(), diagonal.end()))) reject_overflow();
  // The rows determine no more coefficients than their number. The others see only the ridge, which
  // is the same for all, and unequal scaling would spread that one eigenvalue into many.
  double level = 0;
  const auto rank = static_cast<Index>(here.totals.curved_rows) * objective_.outputs;
  if (rank < std::ssize(diagonal) && ridge > 0) {
    Values sorted = diagonal;
    std::nth_element(sorted.begin(), sorted.end() - rank - 1, sorted.end());
    level = sorted.end()[-rank - 1];
  }
  Values added(diagonal.size());
  for_each_coefficient(objective_.outputs, columns_, [&](Index i) { added[i] = ridge; });
  for (Index i = 0; i < std::ssize(diagonal); ++i) {
    added[i] = std::max(added[i], least_curvature(here.gradient[i], here.objective) - diagonal[i]);
    diagonal[i] = std::max(diagonal[i], level) + added[i] + 1e-300;
  }

  ConjugateGradients method(diagonal, moved(Values(diagonal.size()), -1, here.gradient), accuracy,
                            max_passes);
  while (!method.done()) {
    const Values& vector = method.direction();
    Values image = passes.hessian_times(vector);
    for (Index i = 0; i < std::ssize(image); ++i) image[i] += added[i] * vector[i];
    method.advance(image);
  }
  return {.step = gathered(method.solution(), positions_),
          .converged = method.iterations() < max_passes};
}

}  // namespace mlopt
