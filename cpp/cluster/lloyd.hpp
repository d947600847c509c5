// Lloyd's algorithm.
#pragma once

#include "cluster/passes.hpp"
#include "core/progress.hpp"

namespace mlopt {

struct LloydOptions {
  Index max_iter = 300;
  /// Stop when the centres' squared steps add up to this share of the mean column variance.
  double tolerance = 1e-4;
};

struct LloydReport {
  Status status = Status::max_iter;
  Index iterations = 0;
  /// Of the iterations after the first. See work.hpp.
  double work = 0;
  /// The last labels' clusters. Its means are the centres that the run ended on.
  Summary clusters;
};

/// The mean weighted variance of the columns: the scatter within clusters plus that between them.
double column_variance(const Summary& summary);

/// Moves the centres to the means, except that each empty cluster takes one of the rows farthest
/// from their centres. Returns how many did; if none can, every row is at its centre already and
/// nothing moves. `clusters` comes from `passes.assign(centres)`, and has an empty cluster.
Index reseed_empty_clusters(Passes& passes, const Summary& clusters, Matrix& centres);

LloydReport lloyd(Passes& passes, Matrix centres, const LloydOptions& options, Progress& progress);

}  // namespace mlopt
