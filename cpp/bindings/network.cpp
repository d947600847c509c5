#include <stdexcept>
#include <utility>

#include "bindings/bindings.hpp"
#include "descent/kernels.hpp"
#include "descent/training.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

Layers to_layers(const py::handle& arrays) {
  Layers layers;
  for (const py::handle array : arrays) layers.push_back(to_matrix(array.cast<Array<double>>()));
  return layers;
}

py::list to_list(Layers layers) {
  py::list arrays;
  for (Matrix& layer : layers) arrays.append(to_array(std::move(layer)));
  return arrays;
}

/// Users can replace a model's weights, and the kernels trust their shapes.
Layers checked_layers(const py::handle& arrays, Index inputs) {
  Layers layers = to_layers(arrays);
  for (const Matrix& layer : layers) {
    if (layer.rows() != inputs + 1)
      throw std::invalid_argument("Each of coefs_ must have a row for each of its inputs.");
    inputs = layer.columns();
  }
  return layers;
}

Architecture to_architecture(const Fields& given) {
  return {.activation = static_cast<Activation>(given.whole("activation")),
          .output = static_cast<Output>(given.whole("output"))};
}

NetworkProblem to_problem(const Rows& rows, const Array<float>& targets,
                          const py::kwargs& arguments) {
  const Fields given(arguments);
  return {.table = rows.table,
          .weights = rows.weights,
          .weight_factor = given.number("weight_factor"),
          .targets = targets.data(),
          .layout = Layout(rows.table, given.values("centres"), given.values("scales"), 1),
          .architecture = to_architecture(given),
          .penalties = arguments["penalties"].cast<std::vector<Values>>()};
}

py::dict train(const Rows& rows, const Array<float>& targets, const py::list& layers,
               const py::object& validate, const py::object& observer,
               const py::kwargs& arguments) {
  const Fields given(arguments);
  const NetworkProblem problem = to_problem(rows, targets, arguments);
  NetworkState state{.layers = checked_layers(layers, rows.table.columns),
                     .first = to_layers(arguments["first"]),
                     .second = to_layers(arguments["second"]),
                     .steps = given.whole("steps")};
  TrainingOptions options{.optimiser = {.adam = given.flag("adam"),
                                        .rate = given.number("rate"),
                                        .first_decay = given.number("first_decay"),
                                        .second_decay = given.number("second_decay"),
                                        .epsilon = given.number("epsilon"),
                                        .nesterov = given.flag("nesterov")},
                          .shuffle = given.flag("shuffle"),
                          .max_epochs = given.whole("max_epochs"),
                          .patience = {.tolerance = given.number("tolerance"),
                                       .epochs = given.whole("patience"),
                                       .best = given.number("best"),
                                       .waited = given.whole("waited")},
                          .power = given.number("power"),
                          .first_rate = given.number("first_rate"),
                          .rows_seen = given.number("rows_seen"),
                          .rows_in_epoch = static_cast<double>(rows.table.rows),
                          .adaptive = given.flag("adaptive"),
                          .validate = {}};
  if (!validate.is_none()) {
    options.validate = [&](const Layers& current) {
      const py::gil_scoped_acquire acquire;
      return validate(to_list(current)).cast<double>();
    };
  }
  Progress progress = to_progress(observer);
  const auto seed = arguments["seed"].cast<std::uint64_t>();
  const Index batch_size = given.whole("batch_size");
  const Status status = without_gil([&] {
    const auto passes = descent_kernels().network_passes(problem, state, batch_size);
    state = {};  // The passes have their own copy.
    const Status outcome = train_network(*passes, options, seed, progress);
    state = passes->state();
    return outcome;
  });
  const py::dict carried(
      "first"_a = to_list(std::move(state.first)), "second"_a = to_list(std::move(state.second)),
      "steps"_a = state.steps, "rate"_a = options.optimiser.rate, "best"_a = options.patience.best,
      "waited"_a = options.patience.waited, "rows_seen"_a = options.rows_seen, "seed"_a = seed);
  return py::dict("layers"_a = to_list(std::move(state.layers)), "optimiser"_a = carried,
                  "status"_a = to_text(status), "history"_a = to_array(progress.take_history()));
}

py::tuple differentiate(const Rows& rows, const Array<float>& targets, const py::list& layers,
                        const py::kwargs& arguments) {
  const NetworkProblem problem = to_problem(rows, targets, arguments);
  const NetworkState state{
      .layers = checked_layers(layers, rows.table.columns), .first = {}, .second = {}};
  Layers gradient;
  for (const Matrix& layer : state.layers) gradient.emplace_back(layer.rows(), layer.columns());
  const double value = without_gil([&] {
    return descent_kernels()
        .network_passes(problem, state, std::min<Index>(rows.table.rows, 400))
        ->differentiate(gradient);
  });
  return py::make_tuple(value, to_list(std::move(gradient)));
}

Array<double> predict_network(const Rows& rows, const py::list& arrays,
                              const py::kwargs& arguments) {
  const Layers layers = checked_layers(arrays, rows.table.columns);
  const Architecture architecture = to_architecture(Fields(arguments));
  Array<double> output({rows.table.rows, layers.back().columns()});
  double* const values = output.mutable_data();
  without_gil([&] { descent_kernels().predict_network(rows.table, layers, architecture, values); });
  return output;
}

}  // namespace

void bind_network(py::module_& module) {
  module.def("train_network", train);
  module.def("differentiate_network", differentiate);
  module.def("predict_network", predict_network);
}

}  // namespace mlopt
