// The sparse linear system behind each iteration on a large subproblem.
#pragma once

#include "constrained/ldl.hpp"
#include "constrained/ordering.hpp"
#include "constrained/subproblem.hpp"

namespace mlopt::smooth {

/// B = given + shift * diag(diagonal) + sum(a a' - r r'), over the pairs of added and removed
/// vectors that BFGS updates bring.
struct StructuredHessian {
  /// May have no rows.
  SparseRows given;
  Values diagonal;
  double shift = 1;
  /// Added and removed, in turn.
  std::vector<Values> corrections;

  [[nodiscard]] Values times(const Values& vector) const;
};

/// Solves B d - sum(y_j a_j) = force and a_j'd + compliance_j y_j = gap_j, for a step d and
/// multipliers y. A compliance of 0 holds a constraint, and an infinite one leaves it out.
///
/// Bounds are eliminated. Each correction of B adds a row, so that the matrix stays sparse.
class KktSystem {
 public:
  struct Solution {
    Values d;
    Values multipliers;
  };

  explicit KktSystem(StructuredHessian& hessian) : hessian_(hessian) {}

  [[nodiscard]] const StructuredHessian& hessian() const { return hessian_; }

  /// Comes before the factorisations for a subproblem, which must outlive them.
  void prepare(const Subproblem& subproblem);
  /// Raises the Hessian's shift until the system is that of a minimum, which its inertia shows.
  /// Wächter and Biegler, Math. Programming 106 (2006), section 3.1. Returns false if none does.
  bool factorise(Values compliances);
  [[nodiscard]] Solution solve(const Values& force, const Values& gaps, int refinements) const;

 private:
  void order_nodes();
  bool has_inertia_of_minimum();
  void add_row(Index node);
  [[nodiscard]] Values solve_once(const Values& right_side) const;

  StructuredHessian& hessian_;
  const Subproblem* subproblem_ = nullptr;
  /// The Jacobian's columns.
  SparseRows columns_;
  /// Nodes are the variables and then the rows.
  Ordering ordering_;
  Index ordered_entries_ = -1;
  Values compliances_;
  /// Each node's place in the factorisation, or -1 if it is left out.
  std::vector<Index> places_;
  Index size_ = 0;
  Ldl factors_;
};

}  // namespace mlopt::smooth
