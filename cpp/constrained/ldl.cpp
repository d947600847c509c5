#include "constrained/ldl.hpp"

#include <utility>

#include "constrained/dense.hpp"
#include "core/interrupt.hpp"

namespace mlopt::smooth {

void Ldl::start(Index size, Index sparse_count, Index definite_count) {
  sparse_count_ = sparse_count;
  definite_count_ = definite_count;
  row_ = 0;
  columns_.resize(sparse_count);
  for (std::vector<Entry>& column : columns_) column.clear();
  pivots_.clear();
  work_.assign(size, 0);
  visited_.assign(sparse_count, -1);
  if (tail_.rows() != size - sparse_count) tail_ = Matrix(size - sparse_count, size - sparse_count);
}

/// A column's parent in the tree is the row of its first entry.
void Ldl::reach(Index column) {
  const Index first = std::ssize(pattern_);
  while (column < std::min(row_, sparse_count_) && visited_[column] != row_) {
    visited_[column] = row_;
    pattern_.push_back(column);
    if (columns_[column].empty()) break;
    column = columns_[column][0].column;
  }
  std::reverse(pattern_.begin() + first, pattern_.end());
}

void Ldl::end_row() {
  for (; !pattern_.empty(); pattern_.pop_back()) {
    const Index column = pattern_.back();
    const double value = std::exchange(work_[column], 0);
    for (const auto [row, factor] : columns_[column]) work_[row] -= factor * value;
    const double factor = value / pivots_[column];
    work_[row_] -= factor * value;
    columns_[column].push_back({.column = row_, .value = factor});
  }
  if (row_ < sparse_count_) {
    pivots_.push_back(std::exchange(work_[row_], 0));
  } else {
    for (Index k = sparse_count_; k <= row_; ++k)
      tail_[row_ - sparse_count_][k - sparse_count_] = std::exchange(work_[k], 0);
  }
  if (++row_ % 256 == 0) check_interrupt();
}

void Ldl::eliminate_definite_block() {
  couplings_.clear();
  for (Index i = 0; i < definite_count_; ++i) {
    if (!(tail_[i][i] > 0)) definite_count_ = 0;
  }
  if (definite_count_ == 0) return;
  definite_ = Cholesky(definite_count_, [&](Index i, Index j) { return tail_[j][i]; });
  if (!definite_.exact()) definite_count_ = 0;
  for (Index i = definite_count_; i < tail_.rows() && definite_count_ > 0; ++i) {
    const Values& own =
        couplings_.emplace_back(definite_.solve({tail_[i], tail_[i] + definite_count_}));
    for (Index j = definite_count_; j <= i; ++j)
      tail_[i][j] -= dot(own.data(), tail_[j], definite_count_);
    check_interrupt();
  }
}

Index Ldl::finish() {
  eliminate_definite_block();
  const Index first = definite_count_;
  pivots_.resize(sparse_count_ + first, 1);
  for (Index i = first; i < tail_.rows(); ++i) {
    double* const row = tail_[i];
    for (Index j = first; j < i; ++j) row[j] -= dot(row + first, tail_[j] + first, j - first);
    for (Index j = first; j < i; ++j) {
      const double factor = row[j] / pivots_[sparse_count_ + j];
      row[i] -= factor * std::exchange(row[j], factor);
    }
    pivots_.push_back(row[i]);
    check_interrupt();
  }
  if (!std::ranges::all_of(pivots_, [](double pivot) { return std::isnormal(pivot); })) return -1;
  return std::ranges::count_if(pivots_, [](double pivot) { return pivot < 0; });
}

void Ldl::solve_tail(double* values) const {
  const Index first = definite_count_;
  for (Index i = first; i < tail_.rows(); ++i) {
    if (first > 0) values[i] -= dot(couplings_[i - first].data(), values, first);
    values[i] -= dot(tail_[i] + first, values + first, i - first);
  }
  if (first > 0) std::ranges::copy(definite_.solve({values, values + first}), values);
  for (Index i = first; i < tail_.rows(); ++i) values[i] /= pivots_[sparse_count_ + i];
  for (Index i = tail_.rows() - 1; i >= first; --i) {
    axpy(values + first, -values[i], tail_[i] + first, i - first);
    if (first > 0) axpy(values, -values[i], couplings_[i - first].data(), first);
  }
}

void Ldl::solve(Values& values) const {
  for (Index column = 0; column < sparse_count_; ++column) {
    const double value = values[column];
    for (const auto [row, factor] : columns_[column]) values[row] -= factor * value;
  }
  solve_tail(values.data() + sparse_count_);
  for (Index column = sparse_count_ - 1; column >= 0; --column) {
    double value = values[column] / pivots_[column];
    for (const auto [row, factor] : columns_[column]) value -= factor * values[row];
    values[column] = value;
  }
}

}  // namespace mlopt::smooth
