#include "cluster/scan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cluster/refinement.hpp"

namespace mlopt {

Scan::Scan(Passes& passes, bool single_precision, std::uint64_t seed)
    : passes_(passes),
      single_precision_(single_precision),
      random_(seed),
      best_(passes.assign(passes.draw_by_weight(1, random_.next()))) {}

KMeansReport Scan::fit(Index clusters) {
  Progress progress;
  Refiner refiner(passes_, best_, {.patience = 2}, random_, progress);
  // Growing by one centre relocates a few as well. A leap makes up for the steps that it skips,
  // and a small table, whose optima are rough and whose passes are cheap, gets more.
  const Index skipped = clusters - best_.means.rows() - 1;
  Budget extra{static_cast<double>((12 * std::min<Index>(skipped, 8)) +
                                   std::min<Index>(24, 5000 / passes_.rows()))};
  const double before = best_.inertia();
  while (best_.means.rows() < clusters) refiner.grow(std::min(clusters, 2 * best_.means.rows()));
  // A poor optimum would show as a dent in the curve, and put a false elbow next to it.
  const auto slope = [&] {
    return static_cast<double>(clusters) * std::log(before / best_.inertia());
  };
  if (skipped == 0 && slope() < 0.7 * last_slope_) extra.left += 24;
  refiner.relocate(extra);
  last_slope_ = skipped == 0 ? slope() : 0;
  progress.take_history();

  LloydReport run = lloyd(passes_, best_.means, {}, progress);
  best_ = std::move(run.clusters);
  return {.clustering = conclude(passes_, best_.means, single_precision_),
          .status = run.status,
          .iterations = run.iterations,
          .history = progress.take_history()};
}

}  // namespace mlopt
