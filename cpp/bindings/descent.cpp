#include "bindings/bindings.hpp"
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
  return to_array(descent_kernels().sampled_columns(
      rows.table, {wanted.data(), wanted.data() + wanted.size()}, count));
}

Array<double> class_probabilities(const Array<double>& scores, bool logistic) {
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

py::dict descend_planes(const Rows& rows, const Array<double>& targets, const py::object& validate,
                        const py::object& observer, const py::kwargs& arguments) {
  const Fields given(arguments);
  const auto schedule = static_cast<Schedule>(given.whole("schedule"));
  const bool intercept = given.flag("intercept");
  const Layout layout(rows.table, given.values("centres"), given.values("scales"),
                      intercept && schedule <= Schedule::streaming ? 1 : 0);
  const auto packed = [&](const char* name, Index row = 0) {
    return layout.packed(given.array(name).data() + (row * (layout.columns() + 1)));
  };
  const PlaneProblem problem{.table = rows.table,
                             .weights = rows.weights,
                             .weight_factor = given.number("weight_factor"),
                             .targets = targets.data(),
                             .classes = given.values("classes"),
                             .layout = layout,
                             .loss = to_loss(given),
                             .ridge = packed("ridge"),
                             .lasso = packed("lasso"),
                             .means = packed("means"),
                             .variances = packed("variances")};
  std::vector<Learner> learners;
  for (const double curvature : given.values("curvatures")) {
    learners.push_back({.plane = packed("planes", std::ssize(learners)),
                        .average = packed("averages", std::ssize(learners)),
                        .steps = given.number("steps"),
                        .curvature = curvature,
                        .rate = given.number("rate"),
                        .paid = {}});
  }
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
