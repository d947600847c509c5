#include "bindings/convex.hpp"

#include "bindings/checks.hpp"
#include "convex/kernels.hpp"
#include "convex/solve.hpp"
#include "core/threads.hpp"
#include "design/centred_table.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

ConvexReport solve_scaled(const ConvexProvider& provider, const Scaling& scaling,
                          const std::vector<Objective>& objectives, Matrix starts,
                          const ConvexOptions& options, const py::object& observer) {
  require_models(starts, objectives, provider.shape().columns);
  const Observer watch = to_observer(observer);
  return without_gil([&] {
    for (Index row = 0; row < starts.rows(); ++row) scaling.inwards(starts[row]);
    ConvexReport report = solve_convex(provider, objectives, starts, options, watch);
    for (Index row = 0; row < starts.rows(); ++row) scaling.outwards(report.models[row]);
    return report;
  });
}

ConvexReport solve_in_memory(const Rows& rows, const Array<double>& targets,
                             const std::vector<Objective>& objectives, Matrix starts,
                             const ConvexOptions& options, const py::object& observer,
                             bool keep_slopes) {
  const Table& table = rows.table;
  const Objective& first = objectives.at(0);
  Examples examples = to_examples(rows, targets, first);
  const CentredTable centred = without_gil([&] { return CentredTable(table, first.intercept); });
  examples.table = centred.table();
  examples.layout = &centred.layout();
  const Scaling& scaling = centred.scaling();
  const Index cache_bytes = std::max<Index>(
      table.rows * table.bytes_per_row() / (centred.table().sparse() ? 4 : 2), Index{1} << 24);
  const Index at_once = std::min<Index>(std::ssize(objectives), thread_count());
  return solve_scaled(
      *memory_provider(examples, scaling.centres, cache_bytes / at_once, keep_slopes), scaling,
      objectives, std::move(starts), options, observer);
}

ConvexReport solve_in_blocks(const py::object& ask, Index rows, Index entries, bool sparse,
                             const Values& centres, const std::vector<Objective>& objectives,
                             Matrix starts, const ConvexOptions& options,
                             const py::object& observer) {
  const DataShape shape{.rows = rows,
                        .columns = std::ssize(centres),
                        .entries = entries,
                        .sparse = sparse,
                        .remote = true};
  return solve_scaled(*remote_provider(shape, centres, ask),
                      {.centres = centres, .scales = Values(centres.size(), 1.0)}, objectives,
                      std::move(starts), options, observer);
}

Array<double> class_probabilities(const Array<double>& scores, Link link) {
  require(scores.ndim() == 2 && scores.shape(1) > 0, "There must be a score for each class.");
  const Index rows = scores.shape(0);
  const Index outputs = scores.shape(1);
  Array<double> output({rows, std::max<Index>(outputs, 2)});
  double* const values = output.mutable_data();
  without_gil(
      [&] { convex_kernels().class_probabilities(scores.data(), rows, outputs, link, values); });
  return output;
}

void bind_objective(py::module_& module) {
  py::native_enum<Loss::Shape>(module, "LossShape", "enum.Enum")
      .value("piecewise", Loss::Shape::piecewise)
      .value("logistic", Loss::Shape::logistic)
      .value("softmax", Loss::Shape::softmax)
      .finalize();
  py::native_enum<Link>(module, "Link", "enum.Enum")
      .value("modified_huber", Link::modified_huber)
      .value("logistic", Link::logistic)
      .value("softmax", Link::softmax)
      .finalize();
  const Loss squared;
  py::class_<Loss>(module, "Loss")
      .def(py::init<Loss::Shape, bool, double, double, double, double, double>(),
           "shape"_a = squared.shape, "classifies"_a = false, "anchor"_a = 0.0, "dead_zone"_a = 0.0,
           "softness"_a = squared.softness, "least_slope"_a = squared.least_slope,
           "greatest_slope"_a = squared.greatest_slope)
      .def_readonly("shape", &Loss::shape)
      .def_readonly("softness", &Loss::softness)
      .def_readonly("greatest_slope", &Loss::greatest_slope);
  py::class_<Objective>(module, "Objective")
      .def(py::init([](const Loss& loss, double ridge, double lasso, double loss_factor,
                       bool intercept, Index outputs, double positive_class,
                       double positive_weight) {
             require(loss.shape == Loss::Shape::softmax ? outputs > 1 : outputs == 1,
                     "Only the softmax has several outputs.");
             return Objective{.loss = loss,
                              .penalty = {.ridge = ridge, .lasso = lasso},
                              .loss_factor = loss_factor,
                              .intercept = intercept,
                              .outputs = outputs,
                              .positive_class = positive_class,
                              .positive_weight = positive_weight};
           }),
           "loss"_a, "ridge"_a, "lasso"_a, "loss_factor"_a, "intercept"_a, "outputs"_a = 1,
           "positive_class"_a = -1.0, "positive_weight"_a = 1.0)
      .def_readonly("intercept", &Objective::intercept);
}

}  // namespace

Examples to_examples(const Rows& rows, const Array<double>& targets, const Objective& objective) {
  require_shape(targets, {rows.table.rows}, "y");
  if (objective.outputs > 1) require_class_numbers(targets, rows.table.rows, objective.outputs);
  return {.table = rows.table, .weights = rows.weights, .targets = targets.data()};
}

void require_models(const Matrix& models, const std::vector<Objective>& objectives, Index columns) {
  const Index outputs = objectives.at(0).outputs;
  require((outputs == 1 || objectives.size() == 1) &&
              models.rows() == std::ssize(objectives) * outputs && models.columns() == columns + 1,
          "There must be a coefficient for each column and output, and an intercept.");
}

void bind_convex(py::module_& module) {
  bind_objective(module);
  py::class_<ConvexOptions>(module, "ConvexOptions")
      .def(py::init<double, Index>(), "tolerance"_a, "max_steps"_a);
  py::class_<ConvexReport>(module, "ConvexReport")
      .def_readonly("models", &ConvexReport::models)
      .def_readonly("objectives", &ConvexReport::objectives)
      .def_readonly("gap", &ConvexReport::gap)
      .def_readonly("status", &ConvexReport::status)
      .def_readonly("method", &ConvexReport::method)
      .def_readonly("history", &ConvexReport::history)
      .def_readonly("row_slopes", &ConvexReport::row_slopes);
  module.def("solve_convex", solve_in_memory);
  module.def("solve_convex_in_blocks", solve_in_blocks);
  module.def("class_probabilities", class_probabilities);
  bind_convex_questions(module);
  bind_stochastic(module);
}

}  // namespace mlopt
