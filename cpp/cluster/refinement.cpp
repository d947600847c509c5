#include "cluster/refinement.hpp"

#include <algorithm>
#include <utility>

#include "cluster/relocation.hpp"

namespace mlopt {
namespace {

/// Gains below this share of what a round's added centres gained are not worth pursuing.
constexpr double worthwhile_share = 2e-3;

/// Two descents of a few passes each.
constexpr double least_round_work = 6;

/// So that the sample of a mapped file stays in memory.
constexpr Index largest_sample = Index{1} << 18;

}  // namespace

void Refiner::refine(Budget budget) {
  const Index clusters = best_.means.rows();
  if (clusters == 1 || best_.inertia() <= best_.uncertainty) return;
  Budget for_polish = budget.take(0.3);
  const Index sample_size =
      std::max({Index{2048}, 256 * clusters, std::min(passes_.rows() / 16, largest_sample)});
  const bool promising =
      !well_separated(best_) && (4 * sample_size > passes_.rows() || explore(sample_size, budget));
  if (promising) relocate(budget);
  for_polish.left += std::max(budget.left, 0.0);
  if (!progress_.stopped()) polish(for_polish);
}

void Refiner::relocate(Budget& budget) {
  const Index clusters = best_.means.rows();
  // About a third of the centres, or fewer where each is so long that memory would suffer.
  const Index most =
      std::min(2 + std::min(3 * clusters / 10, (Index{1} << 17) / passes_.columns()), clusters);
  Index count = most;
  Index failures = 0;
  double round_work = least_round_work;
  while (failures < options_.patience && budget.left >= round_work && !progress_.stopped()) {
    round_work = budget.left;
    if (breathe(best_, count, count, failures > 0 ? 3 : 0.5, budget)) {
      failures = 0;
    } else {
      ++failures;
      count = count > 1 ? 4 * count / 5 : most;
    }
    round_work -= budget.left;
  }
}

void Refiner::grow(Index clusters) {
  const Summary smaller = best_;
  const Index existing = smaller.means.rows();
  // The new centres start as idle copies, so that a failed trial leaves the inertia as it was.
  best_.resize(clusters);
  for (Index idle = existing; idle < clusters; ++idle) best_.means.set_row(idle, smaller.means[0]);
  const Index spare = std::min(2 + (clusters / 5), (2 * existing) - clusters);
  Budget budget = Budget::unlimited();
  breathe(smaller, clusters - existing + spare, spare, 0, budget);
}

bool Refiner::breathe(const Summary& from, Index added, Index removed, double noise,
                      Budget& budget) {
  const double before = best_.inertia();
  const Summary& wider =
      descend(passes_, split_clusters(from, added, noise, random_),
              {.max_iter = options_.max_iter, .relative_tolerance = 0.25}, budget);
  const double worthwhile = worthwhile_share * std::max(before - wider.inertia(), 0.0);
  offer(descend(passes_, merge_clusters(wider, removed),
                {.max_iter = options_.max_iter, .tolerance = worthwhile, .goal = before}, budget));
  return best_.inertia() < before - worthwhile;
}

/// Relocates on a sample, where rounds are cheap, and tries the outcome on all the rows.
bool Refiner::explore(Index sample_size, Budget& budget) {
  const double tolerance = 1e-5 * best_.inertia();
  Discovery found = passes_.explore({.centres = best_.means,
                                     .sample_size = sample_size,
                                     .rows = passes_.rows(),
                                     .patience = options_.patience,
                                     .max_iter = options_.max_iter,
                                     .tolerance = tolerance,
                                     .work = budget.take(0.6).left,
                                     .seed = random_.next()});
  budget.left += found.work_left;
  if (found.gain <= 10 * tolerance) return false;
  offer(descend(passes_, std::move(found.centres),
                {.max_iter = options_.max_iter, .tolerance = tolerance, .goal = best_.inertia()},
                budget));
  // A sample that the provider has cut down finds gains by chance, so its own must hold up.
  return !strayed_ || 2 * found.sample_rows > sample_size;
}

void Refiner::polish(Budget& budget) {
  offer(descend(
      passes_, best_.means,
      {.max_iter = options_.max_iter, .jump = strayed_, .tolerance = 1e-7 * best_.inertia()},
      budget));
}

void Refiner::offer(const Summary& trial) {
  strayed_ = !trial.improves_on(best_);
  if (!strayed_) best_ = trial;
  progress_.step("refine", best_.inertia());
}

Discovery explore_sample(Passes& sample, const Exploration& plan) {
  const double cheaper = static_cast<double>(plan.rows) / static_cast<double>(sample.rows());
  Budget budget{cheaper * plan.work};
  Summary found = descend(sample, plan.centres,
                          {.max_iter = plan.max_iter, .tolerance = plan.tolerance}, budget);
  const double before = found.inertia();
  Random random(~plan.seed);
  Progress unwatched;
  Refiner(sample, found, {.patience = plan.patience, .max_iter = plan.max_iter}, random, unwatched)
      .relocate(budget);
  const double gain = before - found.inertia();
  return {.centres = std::move(found.means),
          .gain = gain,
          .work_left = budget.left / cheaper,
          .sample_rows = sample.rows()};
}

}  // namespace mlopt
