#include "cluster/lloyd.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/kernels.hpp"

namespace mlopt {
namespace {

/// The mean weighted variance of the columns: the scatter within clusters plus that between them.
double column_variance(const Summary& summary) {
  const Index columns = summary.means.columns();
  const double weight = std::reduce(summary.weights.begin(), summary.weights.end());
  std::vector<double> mean(columns);
  for (Index cluster = 0; cluster < summary.means.rows(); ++cluster) {
    const double share = summary.weights[cluster] / weight;
    for (Index column = 0; column < columns; ++column) mean[column] += share * summary.means[cluster][column];
  }
  double variance = summary.inertia() / weight;
  for (Index cluster = 0; cluster < summary.means.rows(); ++cluster) {
    if (summary.weights[cluster] == 0) continue;
    variance += summary.weights[cluster] / weight *
                cluster_kernels().squared_distance(summary.means[cluster], mean.data(), columns);
  }
  return variance / static_cast<double>(columns);
}

bool step_is_small(const Matrix& from, const Matrix& to, double limit) {
  double step = 0;
  for (Index cluster = 0; cluster < from.rows() && step <= limit; ++cluster) {
    step += cluster_kernels().squared_distance(from[cluster], to[cluster], from.columns());
  }
  return step <= limit;
}

}  // namespace

double pass_work(const Passes& passes, const Summary& summary) {
  const double moved = static_cast<double>(summary.moved) / static_cast<double>(passes.rows());
  return std::min(1.0, 0.1 + (20 * moved));
}

bool reseed_empty_clusters(Passes& passes, const Matrix& centres, Summary& summary) {
  std::vector<Index> empty;
  for (Index cluster = 0; cluster < centres.rows(); ++cluster) {
    if (summary.weights[cluster] == 0) empty.push_back(cluster);
  }
  if (empty.empty()) return false;
  const FarRows far = passes.farthest(centres, std::ssize(empty));
  if (far.rows.rows() == 0) summary.means = centres;  // Every row is at its centre already.
  for (Index i = 0; i < far.rows.rows(); ++i) {
    summary.means.set_row(empty[i], far.rows[i]);
    double& remaining = summary.weights[far.labels[i]];
    if (remaining - far.weights[i] <= 1e-9 * remaining) continue;
    remaining -= far.weights[i];
    summary.weights[empty[i]] = far.weights[i];
    double* mean = summary.means[far.labels[i]];
    for (Index column = 0; column < centres.columns(); ++column) {
      mean[column] += (mean[column] - far.rows[i][column]) * (far.weights[i] / remaining);
    }
  }
  return far.rows.rows() > 0;
}

LloydReport lloyd(Passes& passes, Matrix centres, const LloydOptions& options, Progress& progress) {
  LloydReport report;
  Summary& clusters = report.clusters;
  double step_limit = 0;
  passes.expect_jump();
  while (true) {
    clusters = passes.assign(centres);
    if (++report.iterations == 1 && options.tolerance > 0) {
      step_limit = options.tolerance * column_variance(clusters);
    }
    report.work += report.iterations == 1 ? 1 : pass_work(passes, clusters);
    const bool reseeded = reseed_empty_clusters(passes, centres, clusters);
    progress.step("lloyd", clusters.inertia());

    if (!reseeded && step_is_small(centres, clusters.means, step_limit)) {
      report.status = Status::converged;
    } else if (progress.stopped()) {
      report.status = Status::stopped;
    } else if (report.iterations < options.max_iter) {
      std::swap(centres, clusters.means);
      continue;
    }
    return report;
  }
}

}  // namespace mlopt
