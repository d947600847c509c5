// Clusters that follow a stream of batches, and keep nothing of a batch but its sums.
#pragma once

#include "cluster/kernels.hpp"
#include "core/random.hpp"

namespace mlopt {

/// Moves each centre to the mean of all the rows that it has been nearest to.
///
/// Unless `starved_share` is 0, centres are also relocated where that lowers the inertia of the
/// rows so far: any centre, if the batch lies far from them all, and otherwise one with less than
/// that share of the greatest weight.
Absorbed absorb_batch(Summary& clusters, const Table& batch, Weights weights, double starved_share,
                      Random& random);

}  // namespace mlopt
