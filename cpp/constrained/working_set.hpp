// The factorisation behind a dense active-set method.
#pragma once

#include "constrained/subproblem.hpp"
#include "core/matrix.hpp"

namespace mlopt::smooth {

/// A basis J with J'BJ = I and J'N = [R; 0], where N holds the normals of the working constraints
/// and R is upper triangular. The vectors after the first `size()` span the moves that keep those
/// constraints. Goldfarb and Idnani, "A numerically stable dual method for solving strictly convex
/// quadratic programs", Math. Programming 27 (1983).
class WorkingSet {
 public:
  /// `basis` has a vector in each row.
  WorkingSet(const Subproblem& subproblem, Matrix basis);

  [[nodiscard]] Index size() const { return std::ssize(members_); }
  [[nodiscard]] const std::vector<Index>& members() const { return members_; }
  [[nodiscard]] const Matrix& basis() const { return basis_; }

  /// J' times a vector, or times a constraint's normal.
  [[nodiscard]] Values coordinates(const Values& vector) const;
  [[nodiscard]] Values coordinates_of_normal(Index constraint) const;
  /// The squared length of the part that the members' normals do not span, or 0 if that part is
  /// below `share` of the whole.
  [[nodiscard]] double free_part(const Values& coordinates, double share) const;
  /// Adds J times `coordinates`, which may be fewer than the basis has.
  void add_combination(Values& target, const Values& coordinates) const;
  /// Solve with R or with R', in the first `size()` entries.
  void solve(Values& values) const;
  void solve_transposed(Values& values) const;

  void add(Index constraint, Values coordinates);
  /// Returns whether the normal is independent of the members', and so was added.
  bool add_if_independent(Index constraint);
  void remove(Index position);

 private:
  const Subproblem& subproblem_;
  Matrix basis_;
  std::vector<Index> members_;
  /// R, by columns.
  std::vector<Values> triangle_;
};

}  // namespace mlopt::smooth
