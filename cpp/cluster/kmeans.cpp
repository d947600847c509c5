#include "cluster/kmeans.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cluster/refinement.hpp"
#include "cluster/seeding.hpp"

namespace mlopt {
namespace {

Matrix starting_centres(Passes& passes, const KMeansOptions& options, Index start, Random& random) {
  if (options.given.rows() > 0) {
    Matrix centres(options.clusters, passes.columns());
    std::copy_n(options.given[start * options.clusters], centres.rows() * centres.columns(), centres[0]);
    return centres;
  }
  return options.seeding == Seeding::greedy ? greedy_seeds(passes, options.clusters, random)
                                            : random_seeds(passes, options.clusters, random);
}

double refinement_budget(const Passes& passes, const KMeansOptions& options, double lloyd_work) {
  if (options.refinement == Refinement::thorough) return 1e300;
  (void)passes;
  return (getenv("B0") ? atof(getenv("B0")) : 0) + (getenv("B1") ? atof(getenv("B1")) : 1) * lloyd_work;
}

void round_to_single_precision(Matrix& centres) {
  std::transform(centres[0], centres[centres.rows()], centres[0],
                 [](double value) { return static_cast<float>(value); });
}

}  // namespace

KMeansReport fit_kmeans(Passes& passes, const KMeansOptions& options, Progress& progress) {
  Random random(options.seed);
  KMeansReport report;
  LloydReport best;
  for (Index start = 0; start < options.starts && !progress.stopped(); ++start) {
    LloydReport run = lloyd(passes, starting_centres(passes, options, start, random), options.lloyd, progress);
    std::vector<double> history = progress.take_history();
    if (start == 0 || run.clusters.inertia() < best.clusters.inertia() - run.clusters.uncertainty) {
      best = std::move(run);
      report.history = std::move(history);
    }
  }
  report.iterations = best.iterations;
  report.status = best.status;

  if (options.refinement != Refinement::none && !progress.stopped()) {
    const RefinementOptions refinement{.budget = refinement_budget(passes, options, best.work),
                                       .max_iter = options.lloyd.max_iter};
    report.refinement_rounds = refine(passes, best.clusters, refinement, random, progress);
    const std::vector<double> history = progress.take_history();
    report.history.insert(report.history.end(), history.begin(), history.end());
  }
  if (progress.stopped()) report.status = Status::stopped;

  report.centres = std::move(best.clusters.means);
  if (options.single_precision) round_to_single_precision(report.centres);
  const std::vector<double>& weights = passes.assign(report.centres).weights;
  report.occupied = options.clusters - std::ranges::count(weights, 0.0);
  report.inertia = passes.inertia(report.centres);
  return report;
}

}  // namespace mlopt
