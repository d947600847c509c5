#include "cluster/mini_batch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cluster/stream.hpp"
#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// Draws one row from each of some equal parts of the weight, so a batch is in row order, and is
/// balanced even if the table is sorted.
class Batches {
 public:
  Batches(const Table& table, Weights weights)
      : table_(table), weights_(weights), total_(weights.total(table.rows)) {
    if (weights.values == nullptr) return;
    ends_.resize(table.rows);
    std::partial_sum(weights.values, weights.values + table.rows, ends_.begin());
  }

  [[nodiscard]] double total_weight() const { return total_; }

  /// Its weights add up to the table's, times the share of the rows that was asked for.
  Sample draw(Index size, Random& random) const {
    Sample batch;
    const bool whole = size >= table_.rows;
    const auto rows = static_cast<double>(table_.rows);
    for (Index i = 0; i < std::min(size, table_.rows); ++i) {
      const double share = (static_cast<double>(i) + random.uniform()) / static_cast<double>(size);
      batch.stored_rows.push_back(table_.stored_row(whole ? i : row_at(share)));
      batch.weights.push_back(whole ? weights_[i] : total_ / rows);
    }
    return batch;
  }

 private:
  [[nodiscard]] Index row_at(double share) const {
    const Index row = ends_.empty()
                          ? static_cast<Index>(share * total_)
                          : std::ranges::upper_bound(ends_, share * total_) - ends_.begin();
    return std::min(row, table_.rows - 1);
  }

  Table table_;
  Weights weights_;
  double total_;
  /// The weight up to the end of each row.
  std::vector<double> ends_;
};

/// The inertia of recent batches, and how long ago it last fell.
class Smoothed {
 public:
  void add(double inertia) {
    value_ += std::max(1 / ++count_, 0.2) * (inertia - value_);
    stale_ = value_ < least_ ? 0 : stale_ + 1;
    least_ = std::min(least_, value_);
  }

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] Index stale_steps() const { return stale_; }

 private:
  double count_ = 0;
  double value_ = 0;
  double least_ = HUGE_VAL;
  Index stale_ = 0;
};

/// Early batches were labelled by worse centres, so their say shrinks as the fit goes on.
void forget(Summary& clusters, Index step) {
  const double kept = 1 - (2 / static_cast<double>(step + 6));
  for (double& weight : clusters.weights) weight *= kept;
  for (double& scatter : clusters.scatters) scatter *= kept;
}

/// The passes keep no copy of the rows, as for a mapped file.
Summary step_on_all_rows(Table table, Weights weights, Matrix centres) {
  table.mapped = true;
  Progress unwatched;
  const auto passes = cluster_kernels().local_passes(table, weights);
  return lloyd(*passes, std::move(centres), {.max_iter = 1}, unwatched).clusters;
}

}  // namespace

Summary first_clusters(const Table& table, Weights weights, const KMeansOptions& options,
                       Index size) {
  if (options.given.rows() == options.clusters) {
    Summary clusters;
    clusters.means = options.given;
    clusters.resize(options.clusters);
    return clusters;
  }
  Random random(options.seed + 1);
  const Sample sample = Batches(table, weights).draw(size, random);
  const auto passes = cluster_kernels().local_passes(sample.of(table), {sample.weights.data()});
  Progress unwatched;
  return passes->assign(fit_kmeans(*passes, options, unwatched).clustering.centres);
}

MiniBatchReport fit_mini_batch(const Table& table, Weights weights, const MiniBatchOptions& options,
                               Progress& progress) {
  Random random(~options.start.seed);
  const Batches batches(table, weights);
  Summary clusters = first_clusters(table, weights, options.start, options.start_size);
  Smoothed inertia;
  bool settled = false;
  for (Index step = 0; step < options.max_steps && !settled && !progress.stopped(); ++step) {
    check_interrupt();
    forget(clusters, step);
    const Sample batch = batches.draw(options.batch_size, random);
    const Absorbed absorbed = absorb_batch(clusters, batch.of(table), {batch.weights.data()},
                                           options.starved_share, random);
    inertia.add(absorbed.inertia / absorbed.weight * batches.total_weight());
    progress.step("mini-batch", inertia.value());
    settled = inertia.stale_steps() >= options.patience ||
              (options.tolerance > 0 &&
               absorbed.squared_step <= options.tolerance * column_variance(clusters));
  }
  return {.clusters = step_on_all_rows(table, weights, std::move(clusters.means)),
          .status = settled ? Status::converged : progress.cause_of_end(true)};
}

}  // namespace mlopt
