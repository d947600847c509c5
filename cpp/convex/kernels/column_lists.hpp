// Collects some columns' entries row by row, and hands them over column by column.
#pragma once

#include <numeric>
#include <vector>

#include "convex/kernels/batch.hpp"
#include "convex/passes.hpp"

MLOPT_KERNELS_BEGIN

class ColumnLists {
 public:
  explicit ColumnLists(const ColumnChoice& choice) : choice_(choice) {}

  void add(const Batch& batch) {
    for (Index slot = 0; slot < batch.size; ++slot) {
      const Index used = row_ends_.back();
      if (std::ssize(values_) <= used + choice_.count()) {
        values_.resize(2 * (used + choice_.count() + 1));
        places_.resize(values_.size());
      }
      row_ends_.push_back(used + choice_.list(batch.rows, slot, &places_[used], &values_[used]));
      block_.weights.push_back(batch.weights[slot]);
      for (Index k = 0; k < batch.curvatures.rows(); ++k)
        block_.curvatures.push_back(batch.curvatures[k][slot]);
    }
  }

  /// A counting sort. Call it once.
  ColumnBlock by_column() {
    std::vector<Index>& starts = block_.starts;
    starts.resize(choice_.count() + 2);
    for (Index entry = 0; entry < row_ends_.back(); ++entry) ++starts[places_[entry] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    block_.rows.resize(row_ends_.back());
    block_.values.resize(row_ends_.back());
    for (Index row = 0; row + 1 < std::ssize(row_ends_); ++row) {
      for (Index entry = row_ends_[row]; entry < row_ends_[row + 1]; ++entry) {
        const Index target = starts[places_[entry] + 1]++;
        block_.rows[target] = static_cast<std::int32_t>(row);
        block_.values[target] = values_[entry];
      }
    }
    starts.pop_back();
    return std::move(block_);
  }

 private:
  const ColumnChoice& choice_;
  std::vector<Index> row_ends_{0};
  std::vector<std::int32_t> places_;
  Values values_;
  ColumnBlock block_;
};

MLOPT_KERNELS_END
