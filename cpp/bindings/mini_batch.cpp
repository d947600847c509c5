#include "cluster/mini_batch.hpp"

#include <cmath>
#include <utility>

#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "cluster/stream.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

/// What a fit and a single batch have in common.
struct StepOptions {
  /// See `absorb_batch`.
  double starved_share = 0;
  /// Whether to label the rows, and measure their inertia, at the centres that are returned.
  bool label = true;
  /// Whether the centres will be stored in float32.
  bool single_precision = false;
};

struct BatchReport {
  Array<double> centres;
  Array<double> weights;
  Array<double> scatters;
  py::object labels;
  double inertia = 0;
  /// These two are of a fit only.
  Status status = Status::max_iter;
  Values history;
};

BatchReport concluded(const Rows& rows, Summary clusters, double inertia, const StepOptions& step) {
  if (step.single_precision) round_to_single_precision(clusters.means);
  py::object labels = py::none();
  if (step.label) {
    Array<std::int32_t> nearest(rows.table.rows);
    std::int32_t* const output = nearest.mutable_data();
    inertia = without_gil([&] {
      cluster_kernels().nearest(rows.table, clusters.means, true, output);
      return cluster_kernels().inertia(rows.table, rows.weights, clusters.means, output);
    });
    labels = std::move(nearest);
  }
  return {.centres = to_array(std::move(clusters.means)),
          .weights = to_array(clusters.weights),
          .scatters = to_array(clusters.scatters),
          .labels = std::move(labels),
          .inertia = inertia,
          .history = {}};
}

BatchReport fit_batches(const Rows& rows, MiniBatchOptions options, const StepOptions& step,
                        const py::object& observer) {
  options.starved_share = step.starved_share;
  auto fit = recorded(observer, [&](Progress& progress) {
    return fit_mini_batch(rows.table, rows.weights, options, progress);
  });
  const double inertia = fit.clusters.inertia();
  BatchReport report = concluded(rows, std::move(fit.clusters), inertia, step);
  report.status = fit.status;
  report.history = std::move(fit.history);
  return report;
}

Matrix first_centres(const Rows& rows, const KMeansOptions& options, Index size) {
  return without_gil([&] { return first_clusters(rows.table, rows.weights, options, size).means; });
}

/// Goes on from the clusters that a model has carried from earlier batches.
BatchReport absorb(const Rows& rows, const Array<double>& centres, const Values& weights,
                   const Array<double>& scatters, std::uint64_t seed, const StepOptions& step) {
  const Index count = std::ssize(weights);
  require(count > 0, "cluster_centers_ must have rows.");
  require_shape(centres, {count, rows.table.columns}, "cluster_centers_");
  require_shape(scatters, {count}, "The clusters' scatters");
  Summary clusters{
      .weights = weights, .means = to_matrix(centres), .scatters = to_vector(scatters)};
  for (Index i = 0; i < count; ++i) {
    require(
        clusters.weights[i] >= 0 && std::isfinite(clusters.weights[i] + clusters.scatters[i]),
        "The clusters' weights must not be negative, and they and the scatters must be finite.");
  }
  Random random(seed);
  const Absorbed absorbed = without_gil(
      [&] { return absorb_batch(clusters, rows.table, rows.weights, step.starved_share, random); });
  return concluded(rows, std::move(clusters), absorbed.inertia, step);
}

}  // namespace

void bind_mini_batch(py::module_& module) {
  py::class_<MiniBatchOptions>(module, "MiniBatchOptions")
      .def(py::init<KMeansOptions, Index, Index, Index, double, Index>(), "start"_a, "start_size"_a,
           "batch_size"_a, "max_steps"_a, "tolerance"_a, "patience"_a);
  py::class_<StepOptions>(module, "StepOptions")
      .def(py::init<double, bool, bool>(), "starved_share"_a, "label"_a, "single_precision"_a);
  py::class_<BatchReport>(module, "BatchReport")
      .def_readonly("centres", &BatchReport::centres)
      .def_readonly("weights", &BatchReport::weights)
      .def_readonly("scatters", &BatchReport::scatters)
      .def_readonly("labels", &BatchReport::labels)
      .def_readonly("inertia", &BatchReport::inertia)
      .def_readonly("status", &BatchReport::status)
      .def_readonly("history", &BatchReport::history);
  module.def("fit_mini_batch", fit_batches);
  module.def("first_centres", first_centres);
  module.def("absorb_batch", absorb);
}

}  // namespace mlopt
