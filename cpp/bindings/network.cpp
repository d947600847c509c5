#include <utility>

#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "descent/kernels.hpp"
#include "descent/training.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

py::list to_list(Layers layers) {
  py::list arrays;
  for (Matrix& layer : layers) arrays.append(to_array(std::move(layer)));
  return arrays;
}

/// Each layer takes the outputs of the one before.
Layers to_layers(const py::list& arrays, Index inputs) {
  require(!arrays.empty(), "coefs_ must have a layer.");
  Layers layers;
  for (const py::handle one : arrays) {
    const auto array = one.cast<Array<double>>();
    require(array.ndim() == 2 && array.shape(0) == inputs + 1 && array.shape(1) > 0,
            "Each of coefs_ must have a row for each of its inputs, and a column for each unit.");
    layers.push_back(to_matrix(array));
    inputs = array.shape(1);
  }
  return layers;
}

/// One of the optimiser's moments, which has a value for each weight.
Layers to_optimiser_moment(const py::list& arrays, const Layers& layers) {
  require(arrays.size() == layers.size(), "The optimiser's state must have each of the layers.");
  Layers moment;
  for (const Matrix& layer : layers) {
    const auto array = arrays[moment.size()].cast<Array<double>>();
    require_shape(array, {layer.rows(), layer.columns()}, "A layer of the optimiser's state");
    moment.push_back(to_matrix(array));
  }
  return moment;
}

Architecture to_architecture(const Fields& given) {
  return {.activation = numbered(given.whole("activation"), Activation::relu),
          .output = numbered(given.whole("output"), Output::softmax)};
}

NetworkProblem to_problem(const Rows& rows, const Array<float>& targets, const Layers& layers,
                          const py::kwargs& arguments) {
  const Fields given(arguments);
  const Table& table = rows.table;
  const Architecture architecture = to_architecture(given);
  const Index outputs = layers.back().columns();
  if (architecture.output == Output::softmax) {
    require_class_numbers(targets, table.rows, outputs);
  } else {
    require(targets.size() == table.rows * outputs, "y must have a value for each row and output.");
  }
  auto penalties = arguments["penalties"].cast<std::vector<Values>>();
  require(std::ranges::equal(penalties, layers, {}, std::ranges::ssize, &Matrix::rows),
          "There must be a penalty for each row of each layer.");
  return {.table = table,
          .weights = rows.weights,
          .weight_factor = given.number("weight_factor"),
          .targets = targets.data(),
          .layout = Layout(table,
                           {.centres = to_vector(shaped(given, "centres", {table.columns})),
                            .scales = to_vector(shaped(given, "scales", {table.columns}))},
                           1),
          .architecture = architecture,
          .penalties = std::move(penalties)};
}

py::dict train(const Rows& rows, const Array<float>& targets, const py::list& layers,
               const py::object& validate, const py::object& observer,
               const py::kwargs& arguments) {
  const Fields given(arguments);
  NetworkState state{.layers = to_layers(layers, rows.table.columns),
                     .first = {},
                     .second = {},
                     .steps = given.whole("steps")};
  state.first = to_optimiser_moment(arguments["first"], state.layers);
  if (given.flag("adam")) state.second = to_optimiser_moment(arguments["second"], state.layers);
  const NetworkProblem problem = to_problem(rows, targets, state.layers, arguments);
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
  require(batch_size > 0, "batch_size must be at least 1.");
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
  const NetworkState state{
      .layers = to_layers(layers, rows.table.columns), .first = {}, .second = {}};
  const NetworkProblem problem = to_problem(rows, targets, state.layers, arguments);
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
  const Layers layers = to_layers(arrays, rows.table.columns);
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
