#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "descent/kernels.hpp"
#include "descent/stochastic_descent.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

Array<double> column_statistics(const Rows& rows) {
  return to_array(
      without_gil([&] { return descent_kernels().column_statistics(rows.table, rows.weights); }));
}

Array<double> sampled_columns(const Rows& rows, const Array<Index>& wanted, Index count) {
  require(std::all_of(wanted.data(), wanted.data() + wanted.size(),
                      [&](Index column) { return column >= 0 && column < rows.table.columns; }),
          "The columns to sample must be X's.");
  return to_array(descent_kernels().sampled_columns(
      rows.table, {wanted.data(), wanted.data() + wanted.size()}, count));
}

Array<double> class_probabilities(const Array<double>& scores, bool logistic) {
  require(scores.ndim() == 2 && scores.shape(1) > 0, "There must be a score for each class.");
  const Index rows = scores.shape(0);
  const Index planes = scores.shape(1);
  Array<double> output({rows, std::max<Index>(planes, 2)});
  double* const values = output.mutable_data();
  without_gil([&] {
    descent_kernels().class_probabilities(scores.data(), rows, planes, logistic, values);
  });
  return output;
}

Loss to_loss(const Fields& loss) {
  return {.classifies = loss.flag("classifies"),
          .logistic = loss.flag("logistic"),
          .anchor = loss.number("anchor"),
          .dead_zone = loss.number("dead_zone"),
          .softness = loss.number("softness"),
          .least_slope = loss.number("least_slope"),
          .greatest_slope = loss.number("greatest_slope")};
}

Array<double> unpacked(const Layout& layout, const std::vector<Values>& planes) {
  Array<double> result({std::ssize(planes), layout.columns() + 1});
  for (Index i = 0; i < std::ssize(planes); ++i) layout.unpack(planes[i], result.mutable_data(i));
  return result;
}

PlaneProblem to_plane_problem(const Rows& rows, const Array<double>& targets, const Layout& layout,
                              const Fields& given) {
  require_shape(targets, {rows.table.rows}, "y");
  const Index planes = std::max<Index>(given.array("classes").size(), 1);
  const auto packed = [&](const char* name) {
    return layout.packed(shaped(given, name, {layout.columns() + 1}).data());
  };
  return {.table = rows.table,
          .weights = rows.weights,
          .weight_factor = given.number("weight_factor"),
          .targets = targets.data(),
          .classes = given.values("classes"),
          .class_weights = to_vector(shaped(given, "class_weights", {planes})),
          .mean_weights = to_vector(shaped(given, "mean_weights", {planes})),
          .layout = layout,
          .loss = to_loss(given),
          .ridge = packed("ridge"),
          .lasso = packed("lasso"),
          .means = packed("means"),
          .variances = packed("variances")};
}

/// One for each of the problem's planes, from the state that a model has carried.
std::vector<Learner> to_learners(const PlaneProblem& problem, const Fields& given) {
  const Layout& layout = problem.layout;
  const Index count = std::ssize(problem.class_weights);
  const Array<double> planes = shaped(given, "planes", {count, layout.columns() + 1});
  const Array<double> averages = shaped(given, "averages", {count, layout.columns() + 1});
  const Array<double> curvatures = shaped(given, "curvatures", {count});
  std::vector<Learner> learners;
  learners.reserve(count);
  for (Index number = 0; number < count; ++number) {
    learners.push_back({.plane = layout.packed(planes.data(number)),
                        .average = layout.packed(averages.data(number)),
                        .steps = given.number("steps"),
                        .curvature = curvatures.at(number),
                        .rate = given.number("rate"),
                        .paid = {}});
  }
  return learners;
}

py::dict descend_planes(const Rows& rows, const Array<double>& targets, const py::object& validate,
                        const py::object& observer, const py::kwargs& arguments) {
  const Fields given(arguments);
  const Schedule schedule = numbered(given.whole("schedule"), Schedule::passive_aggressive_2);
  const bool intercept = given.flag("intercept");
  const Layout layout(rows.table, to_vector(shaped(given, "centres", {rows.table.columns})),
                      to_vector(shaped(given, "scales", {rows.table.columns})),
                      intercept && schedule <= Schedule::streaming ? 1 : 0);
  const PlaneProblem problem = to_plane_problem(rows, targets, layout, given);
  std::vector<Learner> learners = to_learners(problem, given);
  StochasticOptions options{
      .epoch = {.schedule = schedule,
                .shuffle = given.flag("shuffle"),
                .power = given.number("power"),
                .average_from = given.number("average_from"),
                .intercept = intercept},
      .max_epochs = given.whole("max_epochs"),
      .patience = {.tolerance = given.number("tolerance"), .epochs = given.whole("patience")},
      .validate = {}};
  if (!validate.is_none()) {
    options.validate = [&](const std::vector<Values>& planes) {
      const py::gil_scoped_acquire acquire;
      return validate(unpacked(layout, planes)).cast<double>();
    };
  }
  Progress progress = to_progress(observer);
  const Random random(arguments["seed"].cast<std::uint64_t>());
  const StochasticReport report = without_gil([&] {
    return descend_stochastically(problem, *descent_kernels().plane_passes(problem), learners,
                                  options, random, progress);
  });
  std::vector<Values> planes;
  std::vector<Values> averages;
  Values curvatures;
  for (Learner& learner : learners) {
    planes.push_back(std::move(learner.plane));
    averages.push_back(std::move(learner.average));
    curvatures.push_back(learner.curvature);
  }
  return py::dict("best"_a = unpacked(layout, report.planes), "planes"_a = unpacked(layout, planes),
                  "averages"_a = unpacked(layout, averages), "curvatures"_a = to_array(curvatures),
                  "objective"_a = report.objective, "gap"_a = report.gap,
                  "status"_a = to_text(report.status),
                  "history"_a = to_array(progress.take_history()));
}

}  // namespace

void bind_descent(py::module_& module) {
  module.def("column_statistics", column_statistics);
  module.def("sampled_columns", sampled_columns);
  module.def("class_probabilities", class_probabilities);
  module.def("descend_planes", descend_planes);
}

}  // namespace mlopt
