// Two Cholesky factorisations of the normal equations: a fast one, and one that reveals the rank.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/cholesky.hpp"
#include "linear/normal_equations.hpp"

namespace mlopt {

class Factor {
 public:
  virtual ~Factor() = default;

  /// The features that the factor covers.
  [[nodiscard]] const std::vector<Index>& basis() const { return basis_; }
  /// Solves the equations of the basis. The other features get 0.
  [[nodiscard]] virtual Coefficients solve(const Coefficients& right_side) const = 0;
  /// Writes the solution for each of some targets to its row of `solutions`, which are zero.
  virtual void solve_targets(const CentredMoments& moments, std::span<const Index> targets,
                             ExtendedMatrix& solutions) const;
  /// The relative error of the arithmetic in `solve`.
  [[nodiscard]] virtual double rounding() const = 0;

 protected:
  std::vector<Index> basis_;
};

/// In float64, on all the features that vary, each scaled to norm 1.
class PlainFactor final : public Factor {
 public:
  explicit PlainFactor(const NormalEquations& equations);

  /// False if the matrix is not positive definite in float64.
  [[nodiscard]] bool exists() const { return factor_.exact(); }
  [[nodiscard]] Coefficients solve(const Coefficients& right_side) const override;
  void solve_targets(const CentredMoments& moments, std::span<const Index> targets,
                     ExtendedMatrix& solutions) const override;
  [[nodiscard]] double rounding() const override { return plain_error; }

 private:
  std::vector<double> norms_;
  Cholesky factor_;
};

/// In extended precision, with pivoting. It takes next the feature that the basis leaves most
/// unexplained, in units of its noise, and stops when only noise is left.
class PivotedFactor final : public Factor {
 public:
  /// `matrix` has a row and a column for each entry of `noise`.
  template <class Symmetric>
  PivotedFactor(const Symmetric& matrix, std::vector<double> noise,
                const std::vector<Index>& candidates)
      : noise_(std::move(noise)), rows_(std::ssize(noise_), std::ssize(candidates)) {
    factorise([&](Index i, Index j) { return matrix(i, j); }, candidates);
  }
  explicit PivotedFactor(const NormalEquations& equations);

  [[nodiscard]] Coefficients solve(const Coefficients& right_side) const override;
  [[nodiscard]] double rounding() const override { return extended_error; }

  /// The candidates that are not in the basis.
  [[nodiscard]] const std::vector<Index>& dependent() const { return dependent_; }
  /// The combination of the basis that a dependent feature equals.
  [[nodiscard]] Coefficients combination(Index feature) const;
  /// A matrix T, of features by the rank, such that T'AT is the identity.
  [[nodiscard]] Matrix inverse_root() const;

 private:
  void factorise(const std::function<Extended(Index, Index)>& matrix, std::vector<Index> remaining);
  [[nodiscard]] bool is_noise(Index feature, double unexplained) const;
  [[nodiscard]] Coefficients substitute_back(ExtendedSpan values) const;

  std::vector<double> noise_;
  /// For each feature, its row of the lower triangular factor; and the transpose of the basis's.
  ExtendedMatrix rows_;
  ExtendedMatrix columns_;
  std::vector<Index> dependent_;
};

}  // namespace mlopt
