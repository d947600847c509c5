#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "search/classifier.hpp"
#include "search/function_landscape.hpp"
#include "search/kernels.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

SearchOptions to_search_options(int strategy, Index perturbations, double step,
                                Index max_evaluations) {
  return {.strategy = numbered(strategy, Strategy::markov_chain),
          .perturbations = perturbations,
          .descent = {.step = step, .max_evaluations = max_evaluations}};
}

py::dict to_dict(const SearchReport& report, Index evaluations, Progress& progress) {
  return py::dict("first_value"_a = report.first_value, "perturbations"_a = report.perturbations,
                  "improvements"_a = report.improvements, "status"_a = to_text(report.status),
                  "evaluations"_a = evaluations, "history"_a = to_array(progress.take_history()));
}

struct ClassifierFit : ClassifierReport {
  Values scales;
  py::dict summary;
};

ClassifierOptions to_classifier_options(MarginLoss::Kind loss, double penalty,
                                        const SearchOptions& search) {
  return {.loss = {.kind = loss}, .penalty = penalty, .search = search};
}

ClassifierFit classify(const Rows& rows, const Array<std::int32_t>& labels, Index classes,
                       const ClassifierOptions& options, std::uint64_t seed,
                       const py::object& observer) {
  require(classes >= 2, "There must be at least 2 classes.");
  require_class_numbers(labels, rows.table.rows, classes);
  const LabelledRows problem{
      .table = rows.table, .weights = rows.weights, .labels = labels.data(), .classes = classes};
  Progress progress = to_progress(observer);
  Values scales;
  const ClassifierReport report = without_gil([&] {
    const auto passes = local_margin_passes(problem);
    scales = passes->scales();
    return fit_classifier(*passes, classes, options, Random(seed), progress);
  });
  return {report, std::move(scales), to_dict(report.search, report.evaluations, progress)};
}

/// The function is Python's, so the GIL stays held.
py::tuple minimise(const py::function& function, const Array<double>& start,
                   const Array<double>& lower, const Array<double>& upper,
                   const SearchOptions& options, std::uint64_t seed, const py::object& observer) {
  require_shape(lower, {start.size()}, "The lower bounds");
  require_shape(upper, {start.size()}, "The upper bounds");
  const BoundedFunction problem{
      .function = [&](const Values& x) { return function(to_array(x)).cast<double>(); },
      .lower = to_vector(lower),
      .upper = to_vector(upper)};
  Progress progress = to_progress(observer);
  const InterruptScope scope(raise_pending_signal);
  const FunctionReport report =
      search_function(problem, to_vector(start), options, Random(seed), progress);
  return py::make_tuple(to_array(report.search.best.x), report.search.best.value,
                        report.start_value, to_dict(report.search, report.evaluations, progress));
}

}  // namespace

void bind_search(py::module_& module) {
  py::class_<SearchOptions>(module, "SearchOptions").def(py::init(&to_search_options));
  module.def("search_classifier", classify);
  module.def("search_function", minimise);
  py::native_enum<MarginLoss::Kind>(module, "MarginLoss", "enum.Enum")
      .value("count", MarginLoss::Kind::count)
      .value("hinge", MarginLoss::Kind::hinge)
      .value("hinge_and_count", MarginLoss::Kind::hinge_and_count)
      .value("sigmoid", MarginLoss::Kind::sigmoid)
      .finalize();
  py::class_<ClassifierOptions>(module, "ClassifierOptions")
      .def(py::init(&to_classifier_options), "loss"_a, "penalty"_a, "search"_a);
  py::class_<ClassifierFit>(module, "ClassifierReport")
      .def_readonly("planes", &ClassifierFit::planes)
      .def_readonly("start", &ClassifierFit::start)
      .def_readonly("scales", &ClassifierFit::scales)
      .def_readonly("summary", &ClassifierFit::summary);
}

}  // namespace mlopt
