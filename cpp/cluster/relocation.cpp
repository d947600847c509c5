#include "cluster/relocation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "cluster/kernels.hpp"
#include "core/interrupt.hpp"
#include "core/threads.hpp"

namespace mlopt {
namespace {

/// The rise in inertia, a cluster, and its partner.
using Merge = std::tuple<double, Index, Index>;

/// Clusters that are `used` cannot be partners.
Merge cheapest_merge(const Summary& clusters, Index cluster,
                     const std::vector<std::uint8_t>& used) {
  const Matrix& means = clusters.means;
  const auto squared_distance = cluster_kernels().squared_distance;
  const double weight = clusters.weights[cluster];
  double least = std::numeric_limits<double>::infinity();
  Index partner = -1;
  for (Index other = 0; other < means.rows(); ++other) {
    if (other == cluster || used[other] != 0) continue;
    const double other_weight = clusters.weights[other];
    const double joint = weight == 0 ? 0 : weight * (other_weight / (weight + other_weight));
    const double cost =
        joint == 0 ? 0 : joint * squared_distance(means[cluster], means[other], means.columns());
    if (cost < least || partner < 0) {
      least = cost;
      partner = other;
    }
  }
  return {least, cluster, partner};
}

/// Puts a cluster's centre and another a little to either side of its mean.
void split(const Summary& clusters, Index cluster, double* centre, double* other, Random& random) {
  const Index columns = clusters.means.columns();
  const double weight = clusters.weights[cluster] * static_cast<double>(columns);
  const double spread = weight > 0 ? std::sqrt(clusters.scatters[cluster] / weight) : 0;
  for (Index column = 0; column < columns; ++column) {
    const double step = spread * (random.uniform() - 0.5);
    other[column] = centre[column] + step;
    centre[column] -= step;
  }
}

/// Moves the centre of `kept` from its mean to that of both clusters.
void join(const Summary& clusters, Index kept, Index dropped, double* centre) {
  const double total = clusters.weights[kept] + clusters.weights[dropped];
  const double share = total > 0 ? clusters.weights[dropped] / total : 0;
  for (Index column = 0; column < clusters.means.columns(); ++column)
    centre[column] += share * (clusters.means[dropped][column] - centre[column]);
}

/// Leaves `dropped` as it was.
void merge_into(Summary& clusters, Index kept, Index dropped, double cost) {
  join(clusters, kept, dropped, clusters.means[kept]);
  clusters.weights[kept] += clusters.weights[dropped];
  clusters.scatters[kept] += clusters.scatters[dropped] + cost;
}

std::vector<Merge> cheapest_merges(const Summary& clusters) {
  const Matrix& means = clusters.means;
  const std::vector<std::uint8_t> none_used(means.rows());
  std::vector<Merge> merges(means.rows());
  parallel_ranges(means.rows(), means.rows() * (10 + (means.columns() / 2)),
                  [&](Index first, Index end) {
                    for (Index cluster = first; cluster < end; ++cluster)
                      merges[cluster] = cheapest_merge(clusters, cluster, none_used);
                  });
  return merges;
}

}  // namespace

Matrix split_clusters(const Summary& clusters, Index count, double noise, Random& random) {
  const Index existing = clusters.means.rows();
  const Index columns = clusters.means.columns();
  std::vector<std::pair<double, Index>> ranked(existing);
  for (Index cluster = 0; cluster < existing; ++cluster) {
    ranked[cluster] = {-clusters.scatters[cluster] * std::exp(noise * random.uniform()), cluster};
  }
  std::ranges::partial_sort(ranked, ranked.begin() + count);

  Matrix centres(existing + count, columns);
  std::copy_n(clusters.means[0], existing * columns, centres[0]);
  for (Index i = 0; i < count; ++i) {
    const Index cluster = ranked[i].second;
    split(clusters, cluster, centres[cluster], centres[existing + i], random);
  }
  return centres;
}

Matrix merge_clusters(const Summary& clusters, Index count) {
  const Matrix& means = clusters.means;
  std::vector<std::uint8_t> used(means.rows());

  Matrix centres = means;
  std::vector<Index> gone;
  std::priority_queue queue(std::greater<>{}, cheapest_merges(clusters));
  while (std::ssize(gone) < count) {
    const auto [cost, cluster, partner] = queue.top();
    queue.pop();
    if (used[cluster] != 0) continue;
    if (used[partner] != 0) {
      queue.push(cheapest_merge(clusters, cluster, used));
      continue;
    }
    used[cluster] = used[partner] = 1;
    const auto [kept, dropped] = std::minmax(cluster, partner);
    join(clusters, kept, dropped, centres[kept]);
    gone.push_back(dropped);
  }
  // The last centres fill the holes, so that most rows keep their labels.
  std::ranges::sort(gone, std::greater<>{});
  Index remaining = means.rows();
  for (const Index hole : gone) {
    if (hole != --remaining) centres.set_row(hole, centres[remaining]);
  }
  centres.resize(remaining);
  return centres;
}

void agglomerate(Summary& clusters, Index count) {
  const Index total = clusters.means.rows();
  std::vector<std::uint8_t> gone(total);
  // A merge makes no other merge cheaper, so a stale cost is too low, and is renewed when it leads.
  std::priority_queue queue(std::greater<>{}, cheapest_merges(clusters));
  for (Index left = total; left > count;) {
    const auto [cost, cluster, stale_partner] = queue.top();
    queue.pop();
    if (gone[cluster] != 0) continue;
    const auto [true_cost, unused, partner] = cheapest_merge(clusters, cluster, gone);
    if (true_cost <= cost) {
      const auto [kept, dropped] = std::minmax(cluster, partner);
      merge_into(clusters, kept, dropped, true_cost);
      gone[dropped] = 1;
      --left;
    }
    queue.emplace(true_cost, cluster, partner);
    check_interrupt();
  }
  // The last clusters fill the holes, so that the others keep their numbers.
  for (Index hole = 0, last = count; hole < count; ++hole) {
    if (gone[hole] == 0) continue;
    while (gone[last] != 0) ++last;
    clusters.means.set_row(hole, clusters.means[last]);
    clusters.weights[hole] = clusters.weights[last];
    clusters.scatters[hole] = clusters.scatters[last++];
  }
  clusters.resize(count);
}

bool move_centre(Summary& clusters, Index from, Index to, double gain, Random& random) {
  const auto [cost, unused, partner] =
      cheapest_merge(clusters, from, std::vector<std::uint8_t>(clusters.means.rows()));
  if (cost >= gain) return false;
  merge_into(clusters, partner, from, cost);
  split(clusters, to, clusters.means[to], clusters.means[from], random);
  clusters.weights[from] = clusters.weights[to] /= 2;
  clusters.scatters[from] = clusters.scatters[to] /= 2;
  return true;
}

bool well_separated(const Summary& clusters) {
  // Evenly spread rows have merge costs of up to six times the scatter.
  const double limit = 10 * std::ranges::max(clusters.scatters);
  const std::vector<std::uint8_t> none_used(clusters.means.rows());
  for (Index cluster = 0; cluster < clusters.means.rows(); ++cluster) {
    if (std::get<0>(cheapest_merge(clusters, cluster, none_used)) <= limit) return false;
    check_interrupt();
  }
  return true;
}

}  // namespace mlopt
