#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "search/classifier.hpp"
#include "search/function_search.hpp"
#include "search/kernels.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

SearchOptions to_search_options(Strategy strategy, Index perturbations, double step,
                                Index max_evaluations) {
  return {.strategy = strategy,
          .perturbations = perturbations,
          .descent = {.step = step, .max_evaluations = max_evaluations}};
}

struct SearchSummary : SearchReport {
  Index evaluations;
  Values history;
};

struct FunctionMinimum {
  Values x;
  double value;
  double start_value;
  SearchSummary summary;
};

struct ClassifierFit : ClassifierReport {
  Values scales;
  SearchSummary summary;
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
  return {report, std::move(scales), {report.search, report.evaluations, progress.take_history()}};
}

/// A batched function takes a matrix with a point in each row. The other kind may return anything
/// that `as_number` can read.
BoundedFunction to_bounded_function(const py::function& function, bool batched,
                                    const py::function& as_number, const smooth::Box& bounds) {
  const auto held = std::make_shared<std::pair<py::function, py::function>>(function, as_number);
  const auto one_by_one = [held](const std::vector<Values>& points) {
    Values values;
    for (const Values& x : points) {
      py::object value = held->first(to_array(x));
      if (!PyFloat_Check(value.ptr())) value = held->second(value);
      values.push_back(value.cast<double>());
    }
    return values;
  };
  const auto together = [held](const std::vector<Values>& points) {
    Matrix rows(std::ssize(points), std::ssize(points[0]));
    for (Index k = 0; k < rows.rows(); ++k) rows.set_row(k, points[k].data());
    const auto values = held->first(to_array(std::move(rows))).cast<Array<double>>();
    require_shape(values, {std::ssize(points)}, "The values");
    return to_vector(values);
  };
  if (batched) return {.function = together, .bounds = bounds};
  return {.function = one_by_one, .bounds = bounds};
}

/// The function is Python's, so the GIL stays held.
FunctionMinimum minimise(const BoundedFunction& problem, const Array<double>& start,
                         const SearchOptions& options, std::uint64_t seed,
                         const py::object& observer) {
  require_shape(start, {std::ssize(problem.bounds.lower)}, "The start");
  Progress progress = to_progress(observer);
  const InterruptScope scope(raise_pending_signal);
  const FunctionReport report =
      search_function(problem, to_vector(start), options, Random(seed), progress);
  return {.x = report.search.best.x,
          .value = report.search.best.value,
          .start_value = report.start_value,
          .summary = {report.search, report.evaluations, progress.take_history()}};
}

}  // namespace

void bind_search(py::module_& module) {
  py::native_enum<Strategy>(module, "Strategy", "enum.Enum")
      .value("ils", Strategy::iterated)
      .value("restarts", Strategy::restarts)
      .value("annealing", Strategy::annealing)
      .value("mcmc", Strategy::markov_chain)
      .finalize();
  py::class_<SearchOptions>(module, "SearchOptions")
      .def(py::init(&to_search_options), "strategy"_a, "perturbations"_a, "step"_a,
           "max_evaluations"_a);
  py::class_<SearchSummary>(module, "SearchReport")
      .def_readonly("first_value", &SearchSummary::first_value)
      .def_readonly("perturbations", &SearchSummary::perturbations)
      .def_readonly("improvements", &SearchSummary::improvements)
      .def_readonly("status", &SearchSummary::status)
      .def_readonly("evaluations", &SearchSummary::evaluations)
      .def_readonly("history", &SearchSummary::history);
  py::class_<FunctionMinimum>(module, "FunctionMinimum")
      .def_readonly("x", &FunctionMinimum::x)
      .def_readonly("value", &FunctionMinimum::value)
      .def_readonly("start_value", &FunctionMinimum::start_value)
      .def_readonly("summary", &FunctionMinimum::summary);
  py::class_<BoundedFunction>(module, "BoundedFunction")
      .def(py::init(&to_bounded_function), "function"_a, "batched"_a, "as_number"_a, "bounds"_a);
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
