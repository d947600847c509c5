#include "cluster/relocation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "cluster/kernels.hpp"
#include "core/interrupt.hpp"
#include "core/threads.hpp"

namespace mlopt {
namespace {

struct Merge {
  /// The rise in inertia.
  double cost = HUGE_VAL;
  Index cluster = 0;
  Index partner = -1;
  /// No other partner costs less.
  double runner_up = HUGE_VAL;

  auto operator<=>(const Merge&) const = default;
};

double merge_cost(const Summary& clusters, Index one, Index other, double squared_distance) {
  const double weight = clusters.weights[one];
  const double other_weight = clusters.weights[other];
  if (weight == 0 || other_weight == 0) return 0;
  return weight * (other_weight / (weight + other_weight)) * squared_distance;
}

double squared_gap(const Summary& clusters, Index one, Index other) {
  const Matrix& means = clusters.means;
  return cluster_kernels().squared_distance(means[one], means[other], means.columns());
}

/// Clusters that are `used` cannot be partners. `distances` to all the means may be at hand.
Merge cheapest_merge(const Summary& clusters, Index cluster, const std::vector<std::uint8_t>& used,
                     const double* distances = nullptr) {
  Merge best{.cluster = cluster};
  for (Index other = 0; other < clusters.means.rows(); ++other) {
    if (other == cluster || used[other] != 0) continue;
    const double cost = merge_cost(clusters, cluster, other,
                                   distances != nullptr ? distances[other] * distances[other]
                                                        : squared_gap(clusters, cluster, other));
    best.runner_up = std::min(best.runner_up, std::max(cost, best.cost));
    if (cost < best.cost || best.partner < 0) {
      best.cost = cost;
      best.partner = other;
    }
  }
  return best;
}

/// Puts a cluster's centre and another to either side of its mean, by no more than the means of its
/// halves would be. Among many columns, centres any farther out would attract no rows.
void split(const Summary& clusters, Index cluster, double* centre, double* other, Random& random) {
  const Index columns = clusters.means.columns();
  const double weight = clusters.weights[cluster] * static_cast<double>(columns);
  const double spread = weight > 0 ? std::sqrt(clusters.scatters[cluster] / weight) : 0;
  const double width = spread * std::min(1.0, std::sqrt(8 / static_cast<double>(columns)));
  for (Index column = 0; column < columns; ++column) {
    const double step = width * (random.uniform() - 0.5);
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

/// Many centres repay a table of distances, which is filled a band at a time.
std::vector<Merge> cheapest_merges(const Summary& clusters) {
  const Matrix& means = clusters.means;
  const Index count = means.rows();
  const bool tabled = count >= 100;
  const Blocks bands{.total = count, .size = std::max<Index>((Index{1} << 18) / count, 72)};
  const std::vector<std::uint8_t> none_used(count);
  std::vector<Merge> merges(count);
  Matrix distances(tabled ? bands.length(0) : 0, count);
  for (Index band = 0; band < bands.count(); ++band) {
    const Index top = bands.first(band);
    Table rows = means.table();
    rows.values = means[top];
    rows.rows = bands.length(band);
    if (tabled) cluster_kernels().distances(rows, means, false, distances[0]);
    parallel_ranges(
        rows.rows, count * (10 + (tabled ? 0 : means.columns() / 2)), [&](Index first, Index end) {
          for (Index i = first; i < end; ++i)
            merges[top + i] =
                cheapest_merge(clusters, top + i, none_used, tabled ? distances[i] : nullptr);
        });
  }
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
    const auto [cost, cluster, partner, unused] = queue.top();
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
  std::vector<std::uint8_t> grown(total);
  // A merge makes no other merge cheaper, so a stale cost is too low, and is renewed when it leads.
  std::priority_queue queue(std::greater<>{}, cheapest_merges(clusters));
  const auto renewed = [&](Merge merge) {
    const Index cluster = merge.cluster;
    if (std::exchange(grown[cluster], 0) == 0 && gone[merge.partner] == 0) {
      merge.cost = merge_cost(clusters, cluster, merge.partner,
                              squared_gap(clusters, cluster, merge.partner));
      if (merge.cost <= merge.runner_up) return merge;
    }
    return cheapest_merge(clusters, cluster, gone);
  };
  for (Index left = total; left > count;) {
    const Merge stale = queue.top();
    queue.pop();
    if (gone[stale.cluster] != 0) continue;
    const Merge merge = renewed(stale);
    if (merge.cost <= stale.cost) {
      const auto [kept, dropped] = std::minmax(merge.cluster, merge.partner);
      merge_into(clusters, kept, dropped, merge.cost);
      grown[kept] = gone[dropped] = 1;
      --left;
    }
    queue.push(merge);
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
  const Merge merge =
      cheapest_merge(clusters, from, std::vector<std::uint8_t>(clusters.means.rows()));
  if (merge.cost >= gain) return false;
  merge_into(clusters, merge.partner, from, merge.cost);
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
    if (cheapest_merge(clusters, cluster, none_used).cost <= limit) return false;
    check_interrupt();
  }
  return true;
}

}  // namespace mlopt
