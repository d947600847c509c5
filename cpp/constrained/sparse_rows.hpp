// An owned sparse matrix, for Jacobians and Hessians.
#pragma once

#include <cmath>
#include <span>

#include "core/vectors.hpp"

namespace mlopt::smooth {

struct Entry {
  Index column;
  double value;
};

/// Compressed rows, built one at a time. Zeros are left out, and NaN is kept.
class SparseRows {
 public:
  [[nodiscard]] Index rows() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  std::span<const Entry> operator[](Index row) const {
    return {entries_.data() + starts_[row], entries_.data() + starts_[row + 1]};
  }

  void add(Index column, double value) {
    if (value != 0) entries_.push_back({.column = column, .value = value});
  }
  void end_row() { starts_.push_back(std::ssize(entries_)); }

  void add_row(std::span<const double> dense) {
    for (Index i = 0; i < std::ssize(dense); ++i) add(i, dense[i]);
    end_row();
  }
  void add_row(std::span<const Entry> row) {
    entries_.insert(entries_.end(), row.begin(), row.end());
    end_row();
  }
  void append(const SparseRows& other) {
    for (Index row = 0; row < other.rows(); ++row) add_row(other[row]);
  }

  [[nodiscard]] double inner(Index row, const Values& vector) const {
    double sum = 0;
    for (const auto [column, value] : (*this)[row]) sum += value * vector[column];
    return sum;
  }
  /// The sum of the sizes of that inner product's terms.
  [[nodiscard]] double inner_of_sizes(Index row, const Values& vector) const {
    double sum = 0;
    for (const auto [column, value] : (*this)[row]) sum += std::abs(value * vector[column]);
    return sum;
  }
  void add_multiple(Values& target, double factor, Index row) const {
    if (factor == 0) return;
    for (const auto [column, value] : (*this)[row]) target[column] += factor * value;
  }

  /// The sum of the rows times their weights, and the same sum of the terms' sizes.
  [[nodiscard]] Values combination(const Values& weights, Index columns) const;
  [[nodiscard]] Values combination_of_sizes(const Values& weights, Index columns) const;
  [[nodiscard]] SparseRows transposed(Index columns) const;
  /// The sum with a matrix of the same shape. The columns of each row come out in any order.
  [[nodiscard]] SparseRows plus(const SparseRows& other, Index columns) const;

 private:
  std::vector<Index> starts_{0};
  std::vector<Entry> entries_;
};

}  // namespace mlopt::smooth
