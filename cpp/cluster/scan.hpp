// Fits k-means for a rising sequence of k, each fit growing out of the one before.
#pragma once

#include <cstdint>

#include "cluster/kmeans.hpp"
#include "core/random.hpp"

namespace mlopt {

/// A fit depends only on the fits before it, and its inertia is no higher than theirs.
class Scan {
 public:
  Scan(Passes& passes, bool single_precision, std::uint64_t seed);

  /// `clusters` is more than in any earlier call. Leaves the passes with this fit's labels.
  KMeansReport fit(Index clusters);

 private:
  Passes& passes_;
  bool single_precision_;
  Random random_;
  Summary best_;
  /// Of the last step down the curve, on log-log axes.
  double last_slope_ = 0;
};

}  // namespace mlopt
