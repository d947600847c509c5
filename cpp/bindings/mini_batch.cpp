#include "cluster/mini_batch.hpp"

#include <cmath>
#include <utility>

#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "bindings/cluster_passes.hpp"
#include "cluster/stream.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

MiniBatchOptions to_options(const KMeansOptions& start, const Fields& fields) {
  return {.start = start,
          .start_size = fields.whole("start_size"),
          .batch_size = fields.whole("batch_size"),
          .max_steps = fields.whole("max_steps"),
          .tolerance = fields.number("tolerance"),
          .patience = fields.whole("patience"),
          .starved_share = fields.number("starved_share")};
}

/// The clusters, with centres as they will be stored. If `label` is set, also the rows' labels
/// and inertia at those centres.
py::dict concluded(const Rows& rows, Summary clusters, double inertia, const Fields& fields) {
  if (fields.flag("single_precision")) round_to_single_precision(clusters.means);
  py::object labels = py::none();
  if (fields.flag("label")) {
    Array<std::int32_t> nearest(rows.table.rows);
    std::int32_t* const output = nearest.mutable_data();
    inertia = without_gil([&] {
      cluster_kernels().nearest(rows.table, clusters.means, true, output);
      return cluster_kernels().inertia(rows.table, rows.weights, clusters.means, output);
    });
    labels = std::move(nearest);
  }
  return py::dict("clusters"_a = to_dict(std::move(clusters)), "labels"_a = labels,
                  "inertia"_a = inertia);
}

py::tuple fit_batches(const Rows& rows, const KMeansOptions& start, const py::object& observer,
                      const py::kwargs& arguments) {
  const Fields fields(arguments);
  const MiniBatchOptions options = to_options(start, fields);
  Progress progress = to_progress(observer);
  MiniBatchReport report =
      without_gil([&] { return fit_mini_batch(rows.table, rows.weights, options, progress); });
  const double inertia = report.clusters.inertia();
  return py::make_tuple(concluded(rows, std::move(report.clusters), inertia, fields),
                        to_text(report.status), to_array(progress.take_history()));
}

py::dict start(const Rows& rows, const KMeansOptions& options, Index size) {
  return to_dict(
      without_gil([&] { return first_clusters(rows.table, rows.weights, options, size); }));
}

/// The clusters that a model has carried from earlier batches.
Summary carried_clusters(const py::dict& state, Index columns) {
  const Fields given(state);
  const Index count = given.array("weights").size();
  require(count > 0, "cluster_centers_ must have rows.");
  require_shape(given.array("means"), {count, columns}, "cluster_centers_");
  require_shape(given.array("scatters"), {count}, "The clusters' scatters");
  Summary clusters = to_summary(state);
  for (Index i = 0; i < count; ++i) {
    require(
        clusters.weights[i] >= 0 && std::isfinite(clusters.weights[i] + clusters.scatters[i]),
        "The clusters' weights must not be negative, and they and the scatters must be finite.");
  }
  return clusters;
}

py::dict absorb(const Rows& rows, const py::dict& state, std::uint64_t seed,
                const py::kwargs& arguments) {
  const Fields fields(arguments);
  const double starved_share = fields.number("starved_share");
  Summary clusters = carried_clusters(state, rows.table.columns);
  Random random(seed);
  const Absorbed absorbed = without_gil(
      [&] { return absorb_batch(clusters, rows.table, rows.weights, starved_share, random); });
  return concluded(rows, std::move(clusters), absorbed.inertia, fields);
}

}  // namespace

void bind_mini_batch(py::module_& module) {
  module.def("fit_mini_batch", fit_batches);
  module.def("first_clusters", start);
  module.def("absorb_batch", absorb);
}

}  // namespace mlopt
