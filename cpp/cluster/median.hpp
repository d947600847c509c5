// The geometric median: the point with the least weighted sum of distances to the rows.
#pragma once

#include <vector>

#include "core/progress.hpp"
#include "core/table.hpp"

namespace mlopt {

struct MedianOptions {
  Index max_iter = 500;
  /// For `gradient_norm`.
  double tolerance = 1e-9;
};

struct MedianReport {
  std::vector<double> point;
  double distance = 0;
  /// The length of the shortest subgradient over the total weight: from 0 at the optimum to 1.
  double gradient_norm = 0;
  /// A row that the point equals, or -1.
  Index row = -1;
  /// `stalled` means that no representable step helps.
  Status status = Status::max_iter;
};

MedianReport geometric_median(const Table& table, Weights weights, const MedianOptions& options,
                              Progress& progress);

}  // namespace mlopt
