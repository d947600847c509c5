#include "cluster/lloyd.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/kernels.hpp"
#include "cluster/work.hpp"

namespace mlopt {
namespace {

bool step_is_small(const Matrix& from, const Matrix& to, double limit) {
  double step = 0;
  for (Index cluster = 0; cluster < from.rows() && step <= limit; ++cluster) {
    step += cluster_kernels().squared_distance(from[cluster], to[cluster], from.columns());
  }
  return step <= limit;
}

}  // namespace

double column_variance(const Summary& summary) {
  const Index columns = summary.means.columns();
  const double weight = std::reduce(summary.weights.begin(), summary.weights.end());
  std::vector<double> mean(columns);
  for (Index cluster = 0; cluster < summary.means.rows(); ++cluster) {
    const double share = summary.weights[cluster] / weight;
    for (Index column = 0; column < columns; ++column)
      mean[column] += share * summary.means[cluster][column];
  }
  double variance = summary.inertia() / weight;
  for (Index cluster = 0; cluster < summary.means.rows(); ++cluster) {
    if (summary.weights[cluster] == 0) continue;
    variance += summary.weights[cluster] / weight *
                cluster_kernels().squared_distance(summary.means[cluster], mean.data(), columns);
  }
  return variance / static_cast<double>(columns);
}

Index reseed_empty_clusters(Passes& passes, const Summary& clusters, Matrix& centres) {
  const FarRows far = passes.farthest(centres, centres.rows() - clusters.occupied());
  if (far.rows.rows() == 0) return 0;
  centres = clusters.means;
  std::vector<double> remaining = clusters.weights;
  for (Index i = 0, empty = 0; i < far.rows.rows(); ++i, ++empty) {
    while (clusters.weights[empty] > 0) ++empty;
    centres.set_row(empty, far.rows[i]);
    const Index donor = far.labels[i];
    if (remaining[donor] - far.weights[i] <= 1e-9 * remaining[donor]) continue;
    remaining[donor] -= far.weights[i];
    const double share = far.weights[i] / remaining[donor];
    for (Index column = 0; column < centres.columns(); ++column) {
      centres[donor][column] += share * (centres[donor][column] - far.rows[i][column]);
    }
  }
  return far.rows.rows();
}

LloydReport lloyd(Passes& passes, Matrix centres, const LloydOptions& options, Progress& progress) {
  LloydReport report;
  double step_limit = 0;
  while (true) {
    const Summary& clusters = passes.assign(centres);
    if (++report.iterations == 1 && options.tolerance > 0) {
      step_limit = options.tolerance * column_variance(clusters);
    }
    if (report.iterations > 1) report.work += pass_work(passes, clusters, false);
    progress.step("lloyd", clusters.inertia());

    bool settled = false;
    if (clusters.occupied() < centres.rows()) {
      settled = reseed_empty_clusters(passes, clusters, centres) == 0;
    } else {
      settled = step_is_small(centres, clusters.means, step_limit);
      centres = clusters.means;
    }
    if (settled || progress.stopped() || report.iterations == options.max_iter) {
      report.status = settled ? Status::converged : Status::max_iter;
      report.clusters = {.weights = clusters.weights,
                         .means = std::move(centres),
                         .scatters = clusters.scatters,
                         .uncertainty = clusters.uncertainty};
      return report;
    }
  }
}

}  // namespace mlopt
