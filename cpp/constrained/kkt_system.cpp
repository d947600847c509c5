#include "constrained/kkt_system.hpp"

#include <utility>

namespace mlopt::smooth {
namespace {

/// Held rows get this share of their natural compliance, so that any order has sound pivots and
/// dependent rows do no harm. Iterative refinement removes its effect.
constexpr double regularisation = 1e-10;

}  // namespace

Values StructuredHessian::times(const Values& vector) const {
  Values product(vector.size());
  for (Index i = 0; i < std::ssize(vector); ++i) product[i] = shift * diagonal[i] * vector[i];
  for (Index i = 0; i < given.rows(); ++i) given.add_multiple(product, vector[i], i);
  for (Index k = 0; k < std::ssize(corrections); ++k)
    add_multiple(product, (k % 2 == 0 ? 1 : -1) * inner(corrections[k], vector), corrections[k]);
  return product;
}

void KktSystem::prepare(const Subproblem& subproblem) {
  subproblem_ = &subproblem;
  columns_ = subproblem.normals->transposed(subproblem.variables());
  // Any order is correct. A new one pays only when the pattern has grown.
  const Index entries = std::ssize(columns_.entries()) + std::ssize(hessian_.given.entries()) -
                        std::ssize((*subproblem.normals)[0]);
  if (20 * entries <= 21 * ordered_entries_) return;
  ordered_entries_ = entries;
  order_nodes();
}

void KktSystem::order_nodes() {
  const Index variables = subproblem_->variables();
  SparseRows graph;
  for (Index i = 0; i < variables; ++i) {
    for (const Entry& entry : columns_[i])
      graph.add(variables + entry.column, entry.column > 0 ? 1 : 0);
    graph.add_row(hessian_.given.rows() > 0 ? hessian_.given[i] : std::span<const Entry>());
  }
  graph.end_row();
  for (Index row = 1; row < subproblem_->rows(); ++row) graph.add_row((*subproblem_->normals)[row]);
  ordering_ = minimum_degree(graph);
}

bool KktSystem::factorise(Values compliances) {
  compliances_ = std::move(compliances);
  const Index variables = subproblem_->variables();
  places_.assign(subproblem_->constraints(), -1);
  size_ = 0;
  for (const Index node : ordering_.nodes) {
    const bool present = node < variables ? compliances_[subproblem_->rows() + node] > 0
                                          : compliances_[node - variables] < HUGE_VAL;
    if (present) places_[node] = size_++;
  }
  for (int attempt = 0; attempt < 30; ++attempt) {
    if (has_inertia_of_minimum()) return true;
    if (hessian_.corrections.empty()) {
      hessian_.shift = std::max(5 * hessian_.shift, 1e-6);
    } else {
      hessian_.corrections.clear();
    }
  }
  return false;
}

bool KktSystem::has_inertia_of_minimum() {
  const Index variables = subproblem_->variables();
  const Index corrections = std::ssize(hessian_.corrections);
  Index sparse_count = 0;
  Index dense_variables = 0;
  Index negative = corrections / 2;
  for (Index k = 0; k < std::ssize(ordering_.nodes); ++k) {
    const Index node = ordering_.nodes[k];
    if (places_[node] < 0) continue;
    sparse_count += static_cast<Index>(k < ordering_.sparse_count);
    dense_variables += static_cast<Index>(k >= ordering_.sparse_count && node < variables);
    negative += static_cast<Index>(node >= variables);
  }
  factors_.start(size_ + corrections, sparse_count, dense_variables);
  for (const Index node : ordering_.nodes) {
    if (places_[node] >= 0) add_row(node);
  }
  for (Index k = 0; k < corrections; ++k) {
    for (Index i = 0; i < variables; ++i) {
      if (places_[i] >= 0) factors_.add(places_[i], hessian_.corrections[k][i]);
    }
    factors_.add(size_ + k, k % 2 == 0 ? -1 : 1);
    factors_.end_row();
  }
  return factors_.finish() == negative;
}

void KktSystem::add_row(Index node) {
  const Index variables = subproblem_->variables();
  const Index place = places_[node];
  const auto add_entries = [&](std::span<const Entry> entries, Index offset) {
    for (const auto [column, value] : entries) {
      const Index other = places_[offset + column];
      if (other >= 0 && other <= place) factors_.add(other, value);
    }
  };
  if (node < variables) {
    if (hessian_.given.rows() > 0) add_entries(hessian_.given[node], 0);
    add_entries(columns_[node], variables);
    const double bound = 1 / compliances_[subproblem_->rows() + node];
    factors_.add(place, (hessian_.shift * hessian_.diagonal[node]) + bound);
  } else {
    const std::span<const Entry> normal = (*subproblem_->normals)[node - variables];
    add_entries(normal, 0);
    double natural = normal.empty() ? 1 : 0;
    for (const auto [column, value] : normal) natural += value * value / hessian_.diagonal[column];
    factors_.add(place, -compliances_[node - variables] - (regularisation * natural));
  }
  factors_.end_row();
}

Values KktSystem::solve_once(const Values& right_side) const {
  Values permuted(size_ + std::ssize(hessian_.corrections));
  for (Index node = 0; node < std::ssize(places_); ++node) {
    if (places_[node] >= 0) permuted[places_[node]] = right_side[node];
  }
  factors_.solve(permuted);
  Values solution(places_.size());
  for (Index node = 0; node < std::ssize(places_); ++node) {
    if (places_[node] >= 0) solution[node] = permuted[places_[node]];
  }
  return solution;
}

KktSystem::Solution KktSystem::solve(const Values& force, const Values& gaps,
                                     int refinements) const {
  const Index variables = subproblem_->variables();
  const Index rows = subproblem_->rows();
  Solution found{.d = Values(variables), .multipliers = Values(rows + variables)};
  for (Index i = 0; i < variables; ++i) {
    if (places_[i] < 0) found.d[i] = gaps[rows + i];
  }
  bool accurate = false;
  for (int round = 0;; ++round) {
    Values residual = moved(force, -1, hessian_.times(found.d));
    add_multiple(residual, 1, subproblem_->normals->combination(found.multipliers, variables));
    if (round > refinements || accurate) {
      // A stiff bound's multiplier takes up what is left in its variable's equation.
      for (Index i = 0; i < variables; ++i) {
        const double compliance = compliances_[rows + i];
        const bool stiff = compliance * hessian_.diagonal[i] < 1;
        found.multipliers[rows + i] =
            stiff ? -residual[i] : (gaps[rows + i] - found.d[i]) / compliance;
      }
      return found;
    }
    for (Index i = 0; i < variables; ++i) {
      if (places_[i] >= 0) residual[i] += (gaps[rows + i] - found.d[i]) / compliances_[rows + i];
    }
    for (Index row = 0; row < rows; ++row) {
      residual.push_back(gaps[row] - subproblem_->change(row, found.d) -
                         (compliances_[row] * found.multipliers[row]));
    }
    const Values change = solve_once(residual);
    double change_size = 0;
    double size = 0;
    for (Index i = 0; i < variables; ++i) {
      found.d[i] += change[i];
      change_size += hessian_.diagonal[i] * change[i] * change[i];
      size += hessian_.diagonal[i] * found.d[i] * found.d[i];
    }
    for (Index row = 0; row < rows; ++row) found.multipliers[row] -= change[variables + row];
    accurate = change_size <= 1e-14 * size;
  }
}

}  // namespace mlopt::smooth
