#include "constrained/working_set.hpp"

#include <utility>

#include "constrained/dense.hpp"

namespace mlopt::smooth {

WorkingSet::WorkingSet(const Subproblem& subproblem, Matrix basis)
    : subproblem_(subproblem), basis_(std::move(basis)) {}

Values WorkingSet::coordinates(const Values& vector) const {
  Values result(vector.size());
  for (Index k = 0; k < basis_.rows(); ++k)
    result[k] = dot(basis_[k], vector.data(), basis_.rows());
  return result;
}

Values WorkingSet::coordinates_of_normal(Index constraint) const {
  const Entry bound{.column = constraint - subproblem_.rows(), .value = 1};
  const auto normal = bound.column < 0 ? (*subproblem_.normals)[constraint] : std::span(&bound, 1);
  Values result(basis_.rows());
  if (3 * std::ssize(normal) > basis_.rows()) {
    subproblem_.add_normal(result, 1, constraint);
    return coordinates(result);
  }
  for (const auto [column, value] : normal) {
    for (Index k = 0; k < basis_.rows(); ++k) result[k] += value * basis_[k][column];
  }
  return result;
}

double WorkingSet::free_part(const Values& coordinates, double share) const {
  const double* rest = coordinates.data() + size();
  const double part = dot(rest, rest, basis_.rows() - size());
  return part > share * share * inner(coordinates, coordinates) ? part : 0;
}

void WorkingSet::add_combination(Values& target, const Values& coordinates) const {
  for (Index k = 0; k < std::ssize(coordinates); ++k)
    axpy(target.data(), coordinates[k], basis_[k], basis_.rows());
}

void WorkingSet::solve(Values& values) const {
  for (Index k = size() - 1; k >= 0; --k) {
    values[k] /= triangle_[k][k];
    axpy(values.data(), -values[k], triangle_[k].data(), k);
  }
}

void WorkingSet::solve_transposed(Values& values) const {
  for (Index k = 0; k < size(); ++k)
    values[k] = (values[k] - dot(triangle_[k].data(), values.data(), k)) / triangle_[k][k];
}

/// A Householder reflection of the free vectors leaves only the first with a part along the normal.
void WorkingSet::add(Index constraint, Values coordinates) {
  const Index first = size();
  const Index variables = basis_.rows();
  const double length = std::copysign(std::sqrt(free_part(coordinates, 0)), coordinates[first]);
  coordinates[first] += length;
  Values image(variables);
  for (Index k = first; k < variables; ++k)
    axpy(image.data(), coordinates[k], basis_[k], variables);
  const double factor = -1 / (length * coordinates[first]);
  for (Index k = first; k < variables; ++k)
    axpy(basis_[k], factor * coordinates[k], image.data(), variables);
  coordinates[first] = -length;
  members_.push_back(constraint);
  triangle_.push_back(std::move(coordinates));
}

bool WorkingSet::add_if_independent(Index constraint) {
  Values normal = coordinates_of_normal(constraint);
  if (free_part(normal, 1e-9) == 0) return false;
  add(constraint, std::move(normal));
  return true;
}

void WorkingSet::remove(Index position) {
  members_.erase(members_.begin() + position);
  triangle_.erase(triangle_.begin() + position);
  for (Index k = position; k < size(); ++k) {
    const Rotation rotation = Rotation::zeroing(triangle_[k][k], triangle_[k][k + 1]);
    for (Index later = k; later < size(); ++later)
      rotation.apply(&triangle_[later][k], &triangle_[later][k + 1]);
    rotation.apply(basis_[k], basis_[k + 1], basis_.rows());
  }
}

}  // namespace mlopt::smooth
