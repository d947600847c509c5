// Adds centres where the error is greatest, and takes them from where they help least.
#pragma once

#include "cluster/passes.hpp"
#include "core/random.hpp"

namespace mlopt {

/// The means, with `count` clusters each replaced by two centres a little apart. It picks the
/// clusters of greatest scatter, after multiplying each by a random factor up to e^`noise`.
Matrix split_clusters(const Summary& clusters, Index count, double noise, Random& random);

/// The means, after `count` merges of two clusters into one at the least rise in inertia (Ward's
/// criterion). At most half of the clusters can go.
Matrix merge_clusters(const Summary& clusters, Index count);

/// Merges the cheapest pair again and again, until `count` clusters are left.
void agglomerate(Summary& clusters, Index count);

/// Merges cluster `from` with its cheapest partner, and gives its centre half of cluster `to`.
/// Does nothing, and returns false, unless the merge costs less than `gain`.
bool move_centre(Summary& clusters, Index from, Index to, double gain, Random& random);

/// Whether every merge costs many times what any split could gain, so that relocation is futile.
bool well_separated(const Summary& clusters);

}  // namespace mlopt
