#include "cluster/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cluster/refinement.hpp"
#include "cluster/seeding.hpp"

namespace mlopt {
namespace {

Matrix starting_centres(Passes& passes, const KMeansOptions& options, Index start, Random& random) {
  if (options.given.rows() > 0) {
    return {options.clusters, passes.columns(), options.given[start * options.clusters]};
  }
  return options.seeding == Seeding::greedy ? greedy_seeds(passes, options.clusters, random)
                                            : random_seeds(passes, options.clusters, random);
}

/// Most of what Lloyd's algorithm took, and at least enough for a round. Problems so small
/// that a pass takes microseconds get up to 120 passes more, unless it is to be brief.
Budget budget_for(const Passes& passes, const KMeansOptions& options, double lloyd_work) {
  if (options.refinement == Refinement::thorough) return Budget::unlimited();
  const double smallness =
      1.5e6 / (static_cast<double>(passes.rows()) * search_cycles(passes, options.clusters));
  const double most_extra = options.refinement == Refinement::brief ? 15 : 120;
  return {10 + (0.7 * lloyd_work) + std::min(most_extra, std::pow(smallness, 3))};
}

void refine(Passes& passes, LloydReport& best, const KMeansOptions& options, Random& random,
            Progress& progress) {
  const bool thorough = options.refinement == Refinement::thorough;
  const RefinementOptions limits{.patience = thorough ? 50 : 15,
                                 .max_iter = options.lloyd.max_iter};
  const double before = best.clusters.inertia();
  Refiner(passes, best.clusters, limits, random, progress)
      .refine(budget_for(passes, options, best.work));
  // The centres that are returned answer to the user's own stopping rule.
  if (best.clusters.inertia() < before && !progress.stopped()) {
    best = lloyd(passes, std::move(best.clusters.means), options.lloyd, progress);
  }
}

}  // namespace

void round_to_single_precision(Matrix& centres) {
  std::transform(centres[0], centres[centres.rows()], centres[0],
                 [](double value) { return static_cast<float>(value); });
}

Clustering conclude(Passes& passes, Matrix centres, bool single_precision) {
  if (single_precision) round_to_single_precision(centres);
  const Index occupied = passes.assign(centres).occupied();
  const double inertia = passes.inertia(centres);
  return {.centres = std::move(centres), .inertia = inertia, .occupied = occupied};
}

KMeansReport fit_kmeans(Passes& passes, const KMeansOptions& options, Progress& progress) {
  Random random(options.seed);
  KMeansReport report;
  LloydReport best;
  for (Index start = 0; start < options.starts && !progress.stopped(); ++start) {
    passes.expect_jump();
    LloydReport run =
        lloyd(passes, starting_centres(passes, options, start, random), options.lloyd, progress);
    std::vector<double> history = progress.take_history();
    if (start == 0 || run.clusters.improves_on(best.clusters)) {
      best = std::move(run);
      report.history = std::move(history);
    }
  }
  report.iterations = best.iterations;

  if (options.refinement != Refinement::none && !progress.stopped()) {
    refine(passes, best, options, random, progress);
    const std::vector<double> history = progress.take_history();
    report.history.insert(report.history.end(), history.begin(), history.end());
  }
  report.status = progress.stopped() ? Status::stopped : best.status;
  report.clustering = conclude(passes, std::move(best.clusters.means), options.single_precision);
  return report;
}

}  // namespace mlopt
