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
    const double weight = clusters.weights[cluster] * static_cast<double>(columns);
    const double spread = weight > 0 ? std::sqrt(clusters.scatters[cluster] / weight) : 0;
    for (Index column = 0; column < columns; ++column) {
      const double step = spread * (random.uniform() - 0.5);
      centres[existing + i][column] = centres[cluster][column] + step;
      centres[cluster][column] -= step;
    }
  }
  return centres;
}

Matrix merge_clusters(const Summary& clusters, Index count) {
  const Matrix& means = clusters.means;
  const Index columns = means.columns();
  std::vector<std::uint8_t> used(means.rows());
  std::vector<Merge> merges(means.rows());
  parallel_ranges(means.rows(), means.rows() * (10 + (columns / 2)), [&](Index first, Index end) {
    for (Index cluster = first; cluster < end; ++cluster)
      merges[cluster] = cheapest_merge(clusters, cluster, used);
  });

  Matrix centres = means;
  std::vector<Index> gone;
  std::priority_queue queue(std::greater<>{}, std::move(merges));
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
    const double total = clusters.weights[kept] + clusters.weights[dropped];
    const double share = total > 0 ? clusters.weights[dropped] / total : 0;
    for (Index column = 0; column < columns; ++column) {
      centres[kept][column] += share * (means[dropped][column] - means[kept][column]);
    }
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
