// Starting centres.
#pragma once

#include "cluster/passes.hpp"
#include "core/random.hpp"

namespace mlopt {

/// Greedy k-means++: each centre is the best of a few rows drawn by weight times squared distance.
///
/// On a large table the draws and trials use an importance sample, which is drawn again from all
/// the rows whenever the centres chosen since have taken away most of its potential.
Matrix greedy_seeds(Passes& passes, Index clusters, Random& random);

/// The same, going on from some centres, which stay in front.
Matrix more_greedy_seeds(Passes& passes, Matrix seeds, Index clusters, Random& random);

/// Distinct rows, drawn by weight.
Matrix random_seeds(Passes& passes, Index clusters, Random& random);

}  // namespace mlopt
