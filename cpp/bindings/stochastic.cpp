#include "convex/solvers/stochastic.hpp"

#include "bindings/checks.hpp"
#include "bindings/convex.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

StochasticReport take_epochs(const Rows& rows, const Array<double>& targets,
                             const std::vector<Objective>& objectives, const StreamColumns& columns,
                             const StochasticState& start, const StochasticOptions& options,
                             const py::object& validate, const py::object& observer) {
  const auto width = static_cast<std::size_t>(rows.table.columns);
  require(objectives.at(0).outputs == 1, "Stochastic descent takes one output for each problem.");
  require_models(start.iterates, objectives, rows.table.columns);
  require_models(start.averages, objectives, rows.table.columns);
  for (const Values* each :
       {&start.curvatures, &start.ages, &start.typical_losses, &columns.mean_weights})
    require(each->size() == objectives.size(),
            "The carried state must have a value for each class.");
  require(columns.moments.means.size() == width && columns.moments.variances.size() == width &&
              (columns.presence.empty() || columns.presence.size() == width),
          "The carried state must have a value for each column.");
  Validation validation;
  if (!validate.is_none()) {
    validation = [&](const Matrix& models) {
      const py::gil_scoped_acquire acquire;
      return validate(models).cast<double>();
    };
  }
  const Examples examples = to_examples(rows, targets, objectives[0]);
  const Progress progress = to_progress(observer);
  return without_gil([&] {
    return descend_stochastically(examples, objectives, columns, start, options, validation,
                                  progress);
  });
}

std::pair<Array<double>, double> decayed(const Array<double>& coefficients, double factor,
                                         const Objective& objective) {
  Array<double> result(
      py::array::ShapeContainer(coefficients.shape(), coefficients.shape() + coefficients.ndim()));
  const double* const source = coefficients.data();
  double* const target = result.mutable_data();
  return {result,
          scale_coefficients(source, coefficients.size(), factor, objective.penalty, target)};
}

}  // namespace

void bind_stochastic(py::module_& module) {
  py::native_enum<Schedule>(module, "Schedule", "enum.Enum")
      .value("variance_reduced", Schedule::variance_reduced)
      .value("streaming", Schedule::streaming)
      .value("constant", Schedule::constant)
      .value("optimal", Schedule::optimal)
      .value("invscaling", Schedule::inverse_scaling)
      .value("adaptive", Schedule::adaptive)
      .value("pa1", Schedule::passive_aggressive_1)
      .value("pa2", Schedule::passive_aggressive_2)
      .finalize();
  py::class_<StochasticOptions>(module, "StochasticOptions")
      .def(py::init([](Schedule schedule, bool shuffle, double power, double average_from,
                       double rate, Index max_epochs, double tolerance, Index patience,
                       std::uint64_t seed) {
             return StochasticOptions{.epoch = {.schedule = schedule,
                                                .shuffle = shuffle,
                                                .power = power,
                                                .average_from = average_from},
                                      .rate = rate,
                                      .max_epochs = max_epochs,
                                      .patience = {.tolerance = tolerance, .epochs = patience},
                                      .seed = seed};
           }),
           "schedule"_a, "shuffle"_a, "power"_a, "average_from"_a, "rate"_a, "max_epochs"_a,
           "tolerance"_a, "patience"_a, "seed"_a);
  py::class_<StreamColumns>(module, "StreamColumns")
      .def(py::init([](Values means, Values variances, Values presence, double curvature,
                       Values mean_weights) {
             return StreamColumns{
                 .moments = {.means = std::move(means), .variances = std::move(variances)},
                 .presence = std::move(presence),
                 .curvature = curvature,
                 .mean_weights = std::move(mean_weights)};
           }),
           "means"_a, "variances"_a, "presence"_a, "curvature"_a, "mean_weights"_a);
  py::class_<StochasticState>(module, "StochasticState")
      .def(py::init<Matrix, Matrix, Values, Values, Values, double>(), "iterates"_a, "averages"_a,
           "curvatures"_a, "ages"_a, "typical_losses"_a, "steps"_a)
      .def_readonly("iterates", &StochasticState::iterates)
      .def_readonly("averages", &StochasticState::averages)
      .def_readonly("curvatures", &StochasticState::curvatures)
      .def_readonly("ages", &StochasticState::ages)
      .def_readonly("typical_losses", &StochasticState::typical_losses);
  py::class_<StochasticReport>(module, "StochasticReport")
      .def_readonly("state", &StochasticReport::state)
      .def_readonly("models", &StochasticReport::models)
      .def_readonly("decay", &StochasticReport::decay)
      .def_readonly("baseline", &StochasticReport::baseline)
      .def_readonly("status", &StochasticReport::status)
      .def_readonly("history", &StochasticReport::history);
  module.def("take_epochs", take_epochs);
  module.def("decayed", decayed);
}

}  // namespace mlopt
