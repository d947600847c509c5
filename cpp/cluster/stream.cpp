#include "cluster/stream.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "cluster/relocation.hpp"
#include "cluster/seeding.hpp"

namespace mlopt {
namespace {

/// Whether the batch adds so much more inertia than earlier rows did that a merge could pay.
bool surprises(const Summary& clusters, double inertia, double weight) {
  const double earlier = std::reduce(clusters.weights.begin(), clusters.weights.end());
  const double scatter = clusters.inertia();
  return earlier > 0 && inertia > (2 * scatter * weight / earlier) +
                                      (0.1 * scatter / static_cast<double>(clusters.occupied()));
}

/// Seeds more centres in the batch, lets all absorb it, and merges as many away.
void make_room_for(const Table& batch, Weights weights, Summary& clusters, Random& random) {
  const ClusterKernels& kernels = cluster_kernels();
  const Index count = clusters.means.rows();
  const double weight = weights.total(batch.rows);
  const double share =
      weight / std::reduce(clusters.weights.begin(), clusters.weights.end(), weight);
  const Index added = 2 + static_cast<Index>(static_cast<double>(count) * (share + 0.06));
  clusters.means = more_greedy_seeds(*kernels.local_passes(batch, weights),
                                     std::move(clusters.means), count + added, random);
  clusters.resize(count + added);
  std::vector<std::int32_t> labels(batch.rows);
  kernels.nearest(batch, clusters.means, true, labels.data());
  kernels.absorb(batch, weights, labels.data(), clusters);
  agglomerate(clusters, count);
}

/// Moves the lightest centres into the clusters of greatest scatter, while that pays.
void relocate_starved(Summary& clusters, double starved_share, Random& random) {
  const double limit = starved_share * std::ranges::max(clusters.weights);
  // A split takes this share off a Gaussian cluster's scatter, and more if it is elongated.
  const double split_share = std::max(0.6 / static_cast<double>(clusters.means.columns()), 0.01);
  for (Index moved = 0; moved < 16; ++moved) {
    const Index starved = std::ranges::min_element(clusters.weights) - clusters.weights.begin();
    const Index widest = std::ranges::max_element(clusters.scatters) - clusters.scatters.begin();
    if (clusters.weights[starved] >= limit || starved == widest) return;
    if (!move_centre(clusters, starved, widest, split_share * clusters.scatters[widest], random))
      return;
  }
}

}  // namespace

Absorbed absorb_batch(Summary& clusters, const Table& batch, Weights weights, double starved_share,
                      Random& random) {
  const ClusterKernels& kernels = cluster_kernels();
  std::vector<std::int32_t> labels(batch.rows);
  kernels.nearest(batch, clusters.means, true, labels.data());
  if (starved_share > 0) {
    const double inertia = kernels.inertia(batch, weights, clusters.means, labels.data());
    const double weight = weights.total(batch.rows);
    if (surprises(clusters, inertia, weight)) {
      make_room_for(batch, weights, clusters, random);
      return {.weight = weight, .inertia = inertia, .squared_step = HUGE_VAL};
    }
  }
  const Absorbed absorbed = kernels.absorb(batch, weights, labels.data(), clusters);
  relocate_starved(clusters, starved_share, random);
  return absorbed;
}

}  // namespace mlopt
