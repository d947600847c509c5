#include "constrained/sparse_rows.hpp"

#include <numeric>
#include <utility>

namespace mlopt::smooth {

Values SparseRows::combination(const Values& weights, Index columns) const {
  Values sum(columns);
  for (Index row = 0; row < rows(); ++row) add_multiple(sum, weights[row], row);
  return sum;
}

Values SparseRows::combination_of_sizes(const Values& weights, Index columns) const {
  Values sum(columns);
  for (Index row = 0; row < rows(); ++row) {
    for (const auto [column, value] : (*this)[row]) sum[column] += std::abs(weights[row] * value);
  }
  return sum;
}

SparseRows SparseRows::transposed(Index columns) const {
  SparseRows result;
  result.starts_.assign(columns + 1, 0);
  result.entries_.resize(entries_.size());
  for (const Entry& entry : entries_) ++result.starts_[entry.column + 1];
  std::partial_sum(result.starts_.begin(), result.starts_.end(), result.starts_.begin());
  std::vector<Index> next = result.starts_;
  for (Index row = 0; row < rows(); ++row) {
    for (const auto [column, value] : (*this)[row])
      result.entries_[next[column]++] = {.column = row, .value = value};
  }
  return result;
}

SparseRows SparseRows::plus(const SparseRows& other, Index columns) const {
  SparseRows result;
  Values sum(columns);
  for (Index row = 0; row < rows(); ++row) {
    add_multiple(sum, 1, row);
    other.add_multiple(sum, 1, row);
    for (const SparseRows* term : {this, &other}) {
      for (const Entry& entry : (*term)[row])
        result.add(entry.column, std::exchange(sum[entry.column], 0));
    }
    result.end_row();
  }
  return result;
}

}  // namespace mlopt::smooth
