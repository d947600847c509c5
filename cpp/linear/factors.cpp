#include "linear/factors.hpp"

#include <algorithm>
#include <utility>

#include "core/interrupt.hpp"
#include "core/threads.hpp"
#include "linear/kernels.hpp"

namespace mlopt {
namespace {

std::vector<double> noise_of(const NormalEquations& equations) {
  std::vector<double> noise(equations.features());
  for (Index i = 0; i < equations.features(); ++i) noise[i] = equations.noise(i);
  return noise;
}

}  // namespace

void Factor::solve_targets(const CentredMoments& moments, std::span<const Index> targets,
                           ExtendedMatrix& solutions) const {
  const Index features = moments.features();
  parallel_ranges(std::ssize(targets), 500 + (features * features), [&](Index first, Index end) {
    Coefficients side(features);
    for (Index row = first; row < end; ++row) {
      for (Index i = 0; i < features; ++i) side[i] = moments.row(features + targets[row])[i];
      const Coefficients solved = solve(side);
      for (Index i = 0; i < features; ++i) solutions.set(row, i, solved[i]);
    }
  });
}

PlainFactor::PlainFactor(const NormalEquations& equations) {
  basis_ = equations.varying();
  for (const Index feature : basis_) norms_.push_back(equations.norm(feature));
  factor_ = Cholesky(std::ssize(basis_), [&](Index i, Index j) {
    return i == j ? 1
                  : equations.moments().row(basis_[i]).high[basis_[j]] / (norms_[i] * norms_[j]);
  });
}

Coefficients PlainFactor::solve(const Coefficients& right_side) const {
  const Index size = factor_.size();
  Values values(size);
  for (Index i = 0; i < size; ++i) values[i] = right_side[basis_[i]].high / norms_[i];
  values = factor_.solve(std::move(values));
  Coefficients solution(right_side.size());
  for (Index i = 0; i < size; ++i) solution[basis_[i]].high = values[i] / norms_[i];
  return solution;
}

void PlainFactor::solve_targets(const CentredMoments& moments, std::span<const Index> targets,
                                ExtendedMatrix& solutions) const {
  if (std::ssize(targets) < panel_sides / 8) {
    Factor::solve_targets(moments, targets, solutions);
    return;
  }
  const Index size = factor_.size();
  Values scales(size);
  for (Index i = 0; i < size; ++i) scales[i] = 1 / norms_[i];
  const Blocks panels{.total = std::ssize(targets), .size = panel_sides};
  parallel_ranges(
      panels.count(), panel_sides * size * (8 + (size / 4)), [&](Index first, Index end) {
        Matrix panel(size, panel_sides);
        for (Index number = first; number < end; ++number) {
          const Index top = panels.first(number);
          for (Index j = 0; j < panels.length(number); ++j) {
            const double* const side = moments.row(moments.features() + targets[top + j]).high;
            for (Index i = 0; i < size; ++i) panel[i][j] = side[basis_[i]] * scales[i];
          }
          linear_kernels().solve_panel(factor_.upper(), panel);
          for (Index j = 0; j < panels.length(number); ++j) {
            for (Index i = 0; i < size; ++i)
              solutions.high[top + j][basis_[i]] = panel[i][j] * scales[i];
          }
        }
      });
}

PivotedFactor::PivotedFactor(const NormalEquations& equations)
    : PivotedFactor(equations, noise_of(equations), equations.varying()) {}

void PivotedFactor::factorise(const std::function<Extended(Index, Index)>& matrix,
                              std::vector<Index> remaining) {
  const auto dot = linear_kernels().dot;
  columns_ = ExtendedMatrix(rows_.columns(), rows_.columns());
  Coefficients unexplained(noise_.size());
  for (const Index feature : remaining) unexplained[feature] = matrix(feature, feature);
  const auto in_noise_units = [&](Index feature) {
    return unexplained[feature].high / noise_[feature] / noise_[feature];
  };
  while (!remaining.empty()) {
    const auto next = std::ranges::max_element(remaining, {}, in_noise_units);
    const Index pivot = *next;
    remaining.erase(next);
    if (is_noise(pivot, in_noise_units(pivot))) {
      dependent_.push_back(pivot);
      continue;
    }
    const Index step = std::ssize(basis_);
    const Extended diagonal = square_root(unexplained[pivot]);
    rows_.set(pivot, step, diagonal);
    for (Index i = 0; i <= step; ++i) columns_.set(i, step, rows_(pivot, i));
    basis_.push_back(pivot);
    parallel_ranges(std::ssize(remaining), 100 + (2 * step), [&](Index first, Index end) {
      for (Index i = first; i < end; ++i) {
        const Index feature = remaining[i];
        const Extended entry =
            (matrix(pivot, feature) - dot(rows_.row(feature), rows_.row(pivot), step)) / diagonal;
        rows_.set(feature, step, entry);
        unexplained[feature] = unexplained[feature] - (entry * entry);
      }
    });
  }
}

/// What a combination of features leaves over carries the noise of all of them.
bool PivotedFactor::is_noise(Index feature, double unexplained) const {
  if (unexplained <= 1 || unexplained > 1e6) return unexplained <= 1;
  const Coefficients weights = combination(feature);
  double noise = 1;
  for (const Index other : basis_)
    noise += std::pow(weights[other].high * noise_[other] / noise_[feature], 2);
  return unexplained <= noise;
}

Coefficients PivotedFactor::combination(Index feature) const {
  return substitute_back(rows_.row(feature));
}

Matrix PivotedFactor::inverse_root() const {
  const Index rank = std::ssize(basis_);
  Matrix root(std::ssize(noise_), rank);
  parallel_ranges(rank, 100 + (rank * rank), [&](Index first, Index end) {
    for (Index column = first; column < end; ++column) {
      ExtendedMatrix unit(1, rank);
      unit.high[0][column] = 1;
      const Coefficients solved = substitute_back(unit.row(0));
      for (const Index feature : basis_) root[feature][column] = solved[feature].high;
    }
  });
  return root;
}

Coefficients PivotedFactor::substitute_back(ExtendedSpan values) const {
  const auto dot = linear_kernels().dot;
  const Index rank = std::ssize(basis_);
  ExtendedMatrix ordered(1, rank);
  Coefficients solution(noise_.size());
  for (Index i = rank - 1; i >= 0; --i) {
    const Extended later = dot(columns_.row(i) + (i + 1), ordered.row(0) + (i + 1), rank - i - 1);
    solution[basis_[i]] = (values[i] - later) / columns_(i, i);
    ordered.set(0, i, solution[basis_[i]]);
  }
  check_interrupt();
  return solution;
}

Coefficients PivotedFactor::solve(const Coefficients& right_side) const {
  const auto dot = linear_kernels().dot;
  ExtendedMatrix forward(1, std::ssize(basis_));
  for (Index i = 0; i < forward.columns(); ++i) {
    const Index feature = basis_[i];
    forward.set(
        0, i,
        (right_side[feature] - dot(rows_.row(feature), forward.row(0), i)) / rows_(feature, i));
  }
  return substitute_back(forward.row(0));
}

}  // namespace mlopt
