// Mini-batch k-means on a table that is all at hand.
#pragma once

#include "cluster/kmeans.hpp"

namespace mlopt {

struct MiniBatchOptions {
  /// How the first centres are fitted to a sample. One given start is taken as it is.
  KMeansOptions start;
  Index start_size = 0;
  Index batch_size = 1024;
  Index max_steps = 0;
  /// Stop when the centres' squared steps add up to this share of the mean column variance.
  double tolerance = 0;
  /// Or when the smoothed inertia has not fallen in so many steps.
  Index patience = 10;
  /// See `absorb_batch`.
  double starved_share = 0;
};

struct MiniBatchReport {
  /// Of all the rows.
  Summary clusters;
  Status status = Status::max_iter;
};

/// The first clusters of a stream, from a sample of these rows.
Summary first_clusters(const Table& table, Weights weights, const KMeansOptions& options,
                       Index size);

/// Steps on random batches, and ends with one Lloyd step on all the rows. Each step reports the
/// smoothed inertia of the batches, scaled up to the whole table.
MiniBatchReport fit_mini_batch(const Table& table, Weights weights, const MiniBatchOptions& options,
                               Progress& progress);

}  // namespace mlopt
