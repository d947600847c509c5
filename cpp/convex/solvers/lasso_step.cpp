#include "convex/solvers/lasso_step.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// For coordinate i, given the smooth part's slope at the present step.
double best_step(const StepProblem& problem, const Values& step, Index i, double slope,
                 double curvature) {
  const double slope_at_start = slope - (curvature * step[i]);
  return problem.penalties[i].proximal_step(problem.coefficients[i], slope_at_start, curvature);
}

class ActiveSetSolver {
 public:
  ActiveSetSolver(const StepProblem& problem, const Matrix& hessian)
      : problem_(problem), hessian_(hessian), step_(hessian.rows()), slopes_(problem.gradient) {}

  Values solve() {
    for (Index round = 0; round < 50; ++round) {
      const double before = gain_;
      // About as many sweeps as a factorisation would cost.
      for (Index left = 4 + (hessian_.rows() / 16); left > 0 && sweep() > 1e-5 * gain_;) --left;
      solve_on_support();
      if (!some_zero_would_move() || gain_ - before <= 1e-8 * gain_) break;
      check_interrupt();
    }
    return step_;
  }

 private:
  [[nodiscard]] double value(Index i) const { return problem_.coefficients[i] + step_[i]; }
  [[nodiscard]] double lasso(Index i) const { return problem_.penalties[i].lasso; }

  void set_step(Index i, double step) {
    const double change = step - step_[i];
    if (change == 0) return;
    step_[i] = step;
    const double* const row = hessian_[i];
    double* const slopes = slopes_.data();
    for (Index j = 0, size = hessian_.rows(); j < size; ++j) slopes[j] += change * row[j];
  }

  /// Returns the least that it has gained.
  double sweep() {
    double gain = 0;
    for (Index i = 0; i < hessian_.rows(); ++i) {
      const double step = best_step(problem_, step_, i, slopes_[i], hessian_[i][i]);
      gain += hessian_[i][i] * (step - step_[i]) * (step - step_[i]) / 2;
      set_step(i, step);
    }
    gain_ += gain;
    return gain;
  }

  /// Heads for the minimum with the present signs. A coefficient that reaches 0 on the way stays
  /// there, and the others go on.
  void solve_on_support() {
    std::vector<Index> support;
    Values descent;
    for (Index i = 0; i < hessian_.rows(); ++i) {
      if (value(i) == 0 && lasso(i) > 0) continue;
      support.push_back(i);
      descent.push_back(-slopes_[i] - std::copysign(lasso(i), value(i)));
    }
    Cholesky factor = definite_factor(hessian_, support);
    Values reached = step_;
    while (!support.empty()) {
      const Values solved = factor.solve(descent);
      Values direction(reached.size());
      for (Index a = 0; a < std::ssize(support); ++a) direction[support[a]] = solved[a];
      const auto [length, blocker] = first_zero(problem_, reached, direction, 1);
      add_multiple(reached, length, direction);
      gain_ += length * (1 - (length / 2)) * inner(descent, solved);
      if (blocker < 0) break;
      reached[blocker] = -problem_.coefficients[blocker];
      rescale(descent, 1 - length);
      const Index place = std::ranges::find(support, blocker) - support.begin();
      factor.remove(place);
      support.erase(support.begin() + place);
      descent.erase(descent.begin() + place);
      if (support.size() > 256) check_interrupt();
    }
    for (Index i = 0; i < hessian_.rows(); ++i) set_step(i, reached[i]);
  }

  [[nodiscard]] bool some_zero_would_move() const {
    for (Index i = 0; i < hessian_.rows(); ++i) {
      if (value(i) == 0 && lasso(i) > 0 && std::abs(slopes_[i]) > lasso(i)) return true;
    }
    return false;
  }

  const StepProblem& problem_;
  const Matrix& hessian_;
  Values step_;
  /// g + H d.
  Values slopes_;
  double gain_ = 0;
};

/// H = X' D X as its factors, for a step that changes one coordinate at a time. A row's D is its
/// weight times its curvature or, for the softmax, times diag(p) - pp'.
class FactoredHessian {
 public:
  FactoredHessian(const ColumnBlock& block, Index outputs)
      : block_(block),
        rows_(std::ssize(block.weights)),
        outputs_(outputs),
        states_(outputs * rows_),
        means_(outputs > 1 ? rows_ : 0) {
    for (Index row = 0; row < rows_; ++row) {
      for (Index k = 0; k < outputs; ++k)
        states_[(k * rows_) + row].curvature = block.weights[row] * probability(row, k);
    }
  }

  [[nodiscard]] double diagonal(Index k, Index column) const {
    return sum_over(k, column, [&](Index row, double x, State state) {
      return x * x * state.curvature * (outputs_ > 1 ? 1 - probability(row, k) : 1);
    });
  }

  /// An entry of H d.
  [[nodiscard]] double times_step(Index k, Index column) const {
    if (outputs_ == 1)
      return sum_over(k, column, [](Index, double x, State state) { return x * state.image; });
    return sum_over(k, column, [&](Index row, double x, State state) {
      return x * (state.image - (state.curvature * means_[row]));
    });
  }

  void add_to_step(Index k, Index column, double change) {
    State* const states = states_.data() + (k * rows_);
    const Index end = block_.starts[column + 1];
    for (Index entry = block_.starts[column]; entry < end; ++entry) {
      State& state = states[block_.rows[entry]];
      state.image += change * block_.values[entry] * state.curvature;
    }
    for (Index entry = block_.starts[column]; entry < end && outputs_ > 1; ++entry)
      means_[block_.rows[entry]] +=
          change * block_.values[entry] * probability(block_.rows[entry], k);
  }

 private:
  struct State {
    double curvature = 0;
    /// That times the step's change to the row's score.
    double image = 0;
  };

  [[nodiscard]] double probability(Index row, Index k) const {
    return block_.curvatures[(row * outputs_) + k];
  }

  template <class Term>
  [[nodiscard]] double sum_over(Index k, Index column, const Term& term) const {
    const State* const states = states_.data() + (k * rows_);
    const auto at = [&](Index entry) {
      return term(block_.rows[entry], block_.values[entry], states[block_.rows[entry]]);
    };
    double even = 0;
    double odd = 0;
    Index entry = block_.starts[column];
    const Index end = block_.starts[column + 1];
    for (; entry + 4 <= end; entry += 4) {
      even += at(entry) + at(entry + 1);
      odd += at(entry + 2) + at(entry + 3);
    }
    for (; entry < end; ++entry) even += at(entry);
    return even + odd;
  }

  const ColumnBlock& block_;
  Index rows_;
  Index outputs_;
  std::vector<State> states_;
  /// Of each row's changes of score, under its probabilities.
  Values means_;
};

class CoordinateSolver {
 public:
  CoordinateSolver(const StepProblem& problem, const std::vector<ColumnBlock>& blocks,
                   const Values& least_diagonal)
      : problem_(problem),
        columns_(std::ssize(blocks[0].starts) - 1),
        step_(problem.gradient.size()),
        diagonal_(step_.size()) {
    hessians_.reserve(blocks.size());
    for (const ColumnBlock& block : blocks)
      hessians_.emplace_back(block, std::ssize(step_) / columns_);
    for (Index i = 0; i < std::ssize(step_); ++i) {
      const Penalty penalty = problem.penalties[i];
      // With several outputs, most of a chosen column's coefficients have no cause to move.
      if (problem.coefficients[i] == 0 && std::abs(problem.gradient[i]) < 0.9 * penalty.lasso)
        continue;
      order_.push_back(i);
      for (const auto& hessian : hessians_)
        diagonal_[i] += hessian.diagonal(i / columns_, i % columns_);
      diagonal_[i] = std::max(diagonal_[i] + penalty.ridge, least_diagonal[i]);
    }
  }

  IteratedStep solve(double accuracy, Index max_sweeps) {
    Random random(0);
    double total = 0;
    for (Index count = 0; count < max_sweeps; ++count) {
      random.shuffle(order_);
      const double gain = sweep();
      total += gain;
      if (gain <= accuracy * accuracy * total) return {.step = step_, .converged = true};
      check_interrupt();
    }
    return {.step = step_};
  }

 private:
  double sweep() {
    double gain = 0;
    for (const Index i : order_) {
      double slope = problem_.gradient[i] + (problem_.penalties[i].ridge * step_[i]);
      for (const auto& hessian : hessians_) slope += hessian.times_step(i / columns_, i % columns_);
      const double step = best_step(problem_, step_, i, slope, diagonal_[i]);
      const double change = step - std::exchange(step_[i], step);
      if (change == 0) continue;
      for (auto& hessian : hessians_) hessian.add_to_step(i / columns_, i % columns_, change);
      gain += diagonal_[i] * change * change / 2;
    }
    return gain;
  }

  const StepProblem& problem_;
  Index columns_;
  std::vector<FactoredHessian> hessians_;
  std::vector<Index> order_;
  Values step_;
  Values diagonal_;
};

}  // namespace

std::pair<double, Index> first_zero(const StepProblem& problem, const Values& step,
                                    const Values& direction, double length) {
  Index blocker = -1;
  for (Index i = 0; i < std::ssize(step); ++i) {
    const double w = problem.coefficients[i] + step[i];
    if (problem.penalties[i].lasso == 0 || direction[i] == 0 ||
        w * (w + (length * direction[i])) > 0)
      continue;
    length = -w / direction[i];
    blocker = i;
  }
  return {length, blocker};
}

Cholesky definite_factor(const Matrix& matrix, const std::vector<Index>& chosen) {
  for (double raise = 1e-14;; raise *= 100) {
    Cholesky factor(std::ssize(chosen), [&](Index i, Index j) {
      return matrix[chosen[i]][chosen[j]] * (i == j ? 1 + raise : 1);
    });
    if (factor.exact() || raise > 1) return factor;
  }
}

Values lasso_step(const StepProblem& problem, const Matrix& hessian) {
  return ActiveSetSolver(problem, hessian).solve();
}

IteratedStep lasso_step(const StepProblem& problem, const std::vector<ColumnBlock>& blocks,
                        const Values& least_diagonal, double accuracy, Index max_sweeps) {
  return CoordinateSolver(problem, blocks, least_diagonal).solve(accuracy, max_sweeps);
}

}  // namespace mlopt
