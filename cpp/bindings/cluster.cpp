#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

#include "bindings/bindings.hpp"
#include "bindings/cluster_passes.hpp"
#include "cluster/kernels.hpp"
#include "cluster/kmeans.hpp"
#include "cluster/median.hpp"
#include "cluster/scan.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

struct LabelledReport : KMeansReport {
  /// None if the fit leaves no labels in memory.
  py::object labels;
};

/// `source` is `Rows` or a provider, and must outlive the passes.
std::unique_ptr<Passes> passes_for(const py::object& source) {
  if (!py::isinstance<Rows>(source)) return provided_passes(source);
  const auto& rows = source.cast<const Rows&>();
  return cluster_kernels().local_passes(rows.table, rows.weights);
}

/// None unless the rows are in memory.
py::object labels_of(const Passes& passes) {
  const auto* local = dynamic_cast<const LocalPasses*>(&passes);
  if (local == nullptr) return py::none();
  return Array<std::int32_t>(local->rows(), local->labels());
}

KMeansOptions to_kmeans_options(Index clusters, const std::optional<Array<double>>& given,
                                bool greedy, Index starts, Index max_iter, double tolerance,
                                Refinement refinement, bool single_precision, std::uint64_t seed) {
  return {.clusters = clusters,
          .given = given ? to_matrix(*given) : Matrix{},
          .seeding = greedy ? Seeding::greedy : Seeding::random,
          .starts = starts,
          .lloyd = {.max_iter = max_iter, .tolerance = tolerance},
          .refinement = refinement,
          .single_precision = single_precision,
          .seed = seed};
}

LabelledReport kmeans(const py::object& source, const KMeansOptions& options,
                      const py::object& observer) {
  Progress progress = to_progress(observer);
  const std::unique_ptr<Passes> passes = passes_for(source);
  return {without_gil([&] { return fit_kmeans(*passes, options, progress); }), labels_of(*passes)};
}

/// A scan with the rows and the passes that it works on.
class OwnedScan {
 public:
  OwnedScan(py::object source, bool single_precision, std::uint64_t seed)
      : source_(std::move(source)), passes_(passes_for(source_)), scan_(without_gil([&] {
          return std::make_unique<Scan>(*passes_, single_precision, seed);
        })) {}

  LabelledReport fit(Index clusters) {
    return {without_gil([&] { return scan_->fit(clusters); }), py::none()};
  }

 private:
  py::object source_;
  std::unique_ptr<Passes> passes_;
  std::unique_ptr<Scan> scan_;
};

/// Users can assign to `cluster_centers_`.
Matrix centres_for(const Rows& rows, const Array<double>& centres) {
  if (centres.ndim() != 2 || centres.shape(0) == 0 || centres.shape(1) != rows.table.columns) {
    throw std::invalid_argument("cluster_centers_ must have rows, and as many columns as X.");
  }
  return to_matrix(centres);
}

Array<std::int32_t> nearest(const Rows& rows, const Array<double>& centres, bool strict) {
  const Matrix matrix = centres_for(rows, centres);
  Array<std::int32_t> labels(rows.table.rows);
  std::int32_t* const output = labels.mutable_data();
  without_gil([&] { cluster_kernels().nearest(rows.table, matrix, strict, output); });
  return labels;
}

double inertia(const Rows& rows, const Array<double>& centres, const Array<std::int32_t>& labels) {
  const Matrix matrix = centres_for(rows, centres);
  return without_gil(
      [&] { return cluster_kernels().inertia(rows.table, rows.weights, matrix, labels.data()); });
}

Array<double> valley(const Rows& rows, const Array<double>& centres) {
  const Matrix matrix = centres_for(rows, centres);
  return to_array(
      without_gil([&] { return cluster_kernels().valley(rows.table, rows.weights, matrix); }));
}

Recorded<MedianReport> median(const Rows& rows, const MedianOptions& options) {
  return recorded(py::none(), [&](Progress& progress) {
    return geometric_median(rows.table, rows.weights, options, progress);
  });
}

void distances(const Rows& rows, const Array<double>& centres, py::array& output) {
  const Matrix matrix = centres_for(rows, centres);
  const bool single_precision = output.itemsize() == 4;
  void* const values = output.mutable_data();
  without_gil([&] { cluster_kernels().distances(rows.table, matrix, single_precision, values); });
}

}  // namespace

void bind_cluster(py::module_& module) {
  py::native_enum<Refinement>(module, "Refinement", "enum.Enum")
      .value("none", Refinement::none)
      .value("brief", Refinement::brief)
      .value("budgeted", Refinement::budgeted)
      .value("thorough", Refinement::thorough)
      .finalize();
  py::class_<KMeansOptions>(module, "KMeansOptions")
      .def(py::init(&to_kmeans_options), py::kw_only(), "clusters"_a, "given"_a, "greedy"_a,
           "starts"_a, "max_iter"_a, "tolerance"_a, "refinement"_a, "single_precision"_a, "seed"_a);
  py::class_<Clustering>(module, "Clustering")
      .def_readonly("centres", &Clustering::centres)
      .def_readonly("inertia", &Clustering::inertia)
      .def_readonly("occupied", &Clustering::occupied);
  py::class_<LabelledReport>(module, "KMeansReport")
      .def_readonly("clustering", &LabelledReport::clustering)
      .def_readonly("labels", &LabelledReport::labels)
      .def_readonly("status", &LabelledReport::status)
      .def_readonly("iterations", &LabelledReport::iterations)
      .def_readonly("history", &LabelledReport::history);
  module.def("kmeans", kmeans);
  py::class_<OwnedScan>(module, "Scan")
      .def(py::init<py::object, bool, std::uint64_t>())
      .def("fit", &OwnedScan::fit);
  bind_cluster_passes(module);
  module.def("nearest", nearest, "rows"_a, "centres"_a, "strict"_a = true);
  module.def("inertia", inertia);
  module.def("valley", valley);
  py::class_<MedianOptions>(module, "MedianOptions")
      .def(py::init<Index, double>(), "max_iter"_a, "tolerance"_a);
  using Median = Recorded<MedianReport>;
  py::class_<Median>(module, "MedianReport")
      .def_readonly("point", &Median::point)
      .def_readonly("distance", &Median::distance)
      .def_readonly("gradient_norm", &Median::gradient_norm)
      .def_readonly("row", &Median::row)
      .def_readonly("status", &Median::status)
      .def_readonly("history", &Median::history);
  module.def("geometric_median", median);
  module.def("distances", distances);
}

}  // namespace mlopt
