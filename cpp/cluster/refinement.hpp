// Escapes the local optimum that Lloyd's algorithm stops at.
#pragma once

#include "cluster/lloyd.hpp"
#include "core/random.hpp"

namespace mlopt {

struct RefinementOptions {
  /// In the units of `pass_work`.
  double budget = 0;
  /// For each descent.
  Index max_iter = 300;
};

/// Replaces `best` with clusters of lower inertia if it finds any. Returns the number of rounds.
Index refine(Passes& passes, Summary& best, const RefinementOptions& options, Random& random,
             Progress& progress);

}  // namespace mlopt
