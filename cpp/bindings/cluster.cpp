#include <algorithm>
#include <cstdint>
#include <string>

#include "bindings/bindings.hpp"
#include "cluster/kernels.hpp"
#include "cluster/kmeans.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

py::dict kmeans(const Rows& rows, Index clusters, const std::optional<Array<double>>& given,
                bool greedy, Index starts, Index max_iter, double tolerance,
                std::optional<bool> refine, bool single_precision, std::uint64_t seed, const py::object& observer) {
  const Refinement asked = refine == true ? Refinement::thorough : Refinement::none;
  const KMeansOptions options{.clusters = clusters,
                              .given = given ? to_matrix(*given) : Matrix{},
                              .seeding = greedy ? Seeding::greedy : Seeding::random,
                              .starts = starts,
                              .lloyd = {.max_iter = max_iter, .tolerance = tolerance},
                              .refinement = refine ? asked : Refinement::budgeted,
                              .single_precision = single_precision,
                              .seed = seed};
  Progress progress = to_progress(observer);
  Array<std::int32_t> labels(rows.table.rows);
  std::int32_t* const output = labels.mutable_data();
  const KMeansReport report = without_gil([&] {
    const auto passes = cluster_kernels().local_passes(rows.table, rows.weights);
    KMeansReport fitted = fit_kmeans(*passes, options, progress);
    std::copy_n(passes->labels(), rows.table.rows, output);
    return fitted;
  });
  return py::dict("centres"_a = to_array(report.centres), "labels"_a = labels,
                  "inertia"_a = report.inertia, "occupied"_a = report.occupied,
                  "status"_a = to_text(report.status), "iterations"_a = report.iterations,
                  "rounds"_a = report.refinement_rounds, "history"_a = to_array(report.history));
}

Array<std::int32_t> nearest(const Rows& rows, const Array<double>& centres, bool strict) {
  const Matrix matrix = to_matrix(centres);
  Array<std::int32_t> labels(rows.table.rows);
  std::int32_t* const output = labels.mutable_data();
  without_gil([&] { cluster_kernels().nearest(rows.table, matrix, strict, output); });
  return labels;
}

double inertia(const Rows& rows, const Array<double>& centres, const Array<std::int32_t>& labels) {
  const Matrix matrix = to_matrix(centres);
  return without_gil(
      [&] { return cluster_kernels().inertia(rows.table, rows.weights, matrix, labels.data()); });
}

void distances(const Rows& rows, const Array<double>& centres, py::array& output) {
  const Matrix matrix = to_matrix(centres);
  const bool single_precision = output.itemsize() == 4;
  void* const values = output.mutable_data();
  without_gil([&] { cluster_kernels().distances(rows.table, matrix, single_precision, values); });
}

}  // namespace

void bind_cluster(py::module_& module) {
  module.def("kmeans", kmeans, "rows"_a, py::kw_only(), "clusters"_a, "given"_a, "greedy"_a,
             "starts"_a, "max_iter"_a, "tolerance"_a, "refine"_a, "single_precision"_a, "seed"_a, "observer"_a);
  module.def("nearest", nearest, "rows"_a, "centres"_a, "strict"_a = true);
  module.def("inertia", inertia);
  module.def("distances", distances);
}

}  // namespace mlopt
