#include <utility>

#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "descent/kernels.hpp"
#include "descent/training.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

/// What a `NetworkProblem` has beside its rows and targets.
struct NetworkObjective {
  Architecture architecture;
  Scaling scaling;
  std::vector<Values> penalties;
  double weight_factor = 1;
};

struct NetworkOptions {
  TrainingOptions training;
  /// A batch is cut down to the number of rows.
  Index batch_size = 0;
};

/// What one call of `train` leaves for the next. The moments stay arrays, which spares copies of
/// the network's size.
struct OptimiserState {
  py::list first;
  py::list second;
  Index steps = 0;
  double rate = 0;
  double best = 0;
  Index waited = 0;
  double rows_seen = 0;
  std::uint64_t seed = 0;
};

struct TrainingReport {
  py::list layers;
  OptimiserState optimiser;
  Status status = Status::max_iter;
  Values history;
};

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

NetworkObjective to_objective(Architecture architecture, Values centres, Values scales,
                              std::vector<Values> penalties, double weight_factor) {
  return {.architecture = architecture,
          .scaling = {.centres = std::move(centres), .scales = std::move(scales)},
          .penalties = std::move(penalties),
          .weight_factor = weight_factor};
}

NetworkOptions to_network_options(bool adam, double first_rate, double first_decay,
                                  double second_decay, double epsilon, bool nesterov, double power,
                                  bool adaptive, bool shuffle, Index max_epochs, double tolerance,
                                  Index patience, Index batch_size) {
  require(batch_size > 0, "batch_size must be at least 1.");
  return {.training = {.optimiser = {.adam = adam,
                                     .first_decay = first_decay,
                                     .second_decay = second_decay,
                                     .epsilon = epsilon,
                                     .nesterov = nesterov},
                       .shuffle = shuffle,
                       .max_epochs = max_epochs,
                       .patience = {.tolerance = tolerance, .epochs = patience},
                       .power = power,
                       .first_rate = first_rate,
                       .adaptive = adaptive,
                       .validate = {}},
          .batch_size = batch_size};
}

NetworkProblem to_problem(const Rows& rows, const Array<float>& targets, const Layers& layers,
                          const NetworkObjective& objective) {
  const Table& table = rows.table;
  const auto& [architecture, scaling, penalties, weight_factor] = objective;
  const Index outputs = layers.back().columns();
  if (architecture.output == Output::softmax) {
    require_class_numbers(targets, table.rows, outputs);
  } else {
    require(targets.size() == table.rows * outputs, "y must have a value for each row and output.");
  }
  require(
      std::ssize(scaling.centres) == table.columns && std::ssize(scaling.scales) == table.columns,
      "There must be a centre and a scale for each column.");
  require(std::ranges::equal(penalties, layers, {}, std::ranges::ssize, &Matrix::rows),
          "There must be a penalty for each row of each layer.");
  return {.table = table,
          .weights = rows.weights,
          .weight_factor = weight_factor,
          .targets = targets.data(),
          .layout = Layout(table, scaling, 1),
          .architecture = architecture,
          .penalties = penalties};
}

TrainingReport train(const Rows& rows, const Array<float>& targets, const py::list& layers,
                     const NetworkObjective& objective, const OptimiserState& start,
                     const NetworkOptions& given, const py::object& validate,
                     const py::object& observer) {
  TrainingOptions options = given.training;
  options.optimiser.rate = start.rate;
  options.patience.best = start.best;
  options.patience.waited = start.waited;
  options.rows_seen = start.rows_seen;
  options.rows_in_epoch = static_cast<double>(rows.table.rows);
  NetworkState state{.layers = to_layers(layers, rows.table.columns),
                     .first = {},
                     .second = {},
                     .steps = start.steps};
  state.first = to_optimiser_moment(start.first, state.layers);
  if (options.optimiser.adam) state.second = to_optimiser_moment(start.second, state.layers);
  const NetworkProblem problem = to_problem(rows, targets, state.layers, objective);
  if (!validate.is_none()) {
    options.validate = [&](const Layers& current) {
      const py::gil_scoped_acquire acquire;
      return validate(to_list(current)).cast<double>();
    };
  }
  Progress progress = to_progress(observer);
  const Index batch_size = std::min(given.batch_size, rows.table.rows);
  const Status status = without_gil([&] {
    const auto passes = descent_kernels().network_passes(problem, state, batch_size);
    state = {};  // The passes have their own copy.
    const Status outcome = train_network(*passes, options, start.seed, progress);
    state = passes->state();
    return outcome;
  });
  return {.layers = to_list(std::move(state.layers)),
          .optimiser = {.first = to_list(std::move(state.first)),
                        .second = to_list(std::move(state.second)),
                        .steps = state.steps,
                        .rate = options.optimiser.rate,
                        .best = options.patience.best,
                        .waited = options.patience.waited,
                        .rows_seen = options.rows_seen,
                        .seed = start.seed},
          .status = status,
          .history = progress.take_history()};
}

/// The objective's value and its gradient.
py::tuple differentiate(const Rows& rows, const Array<float>& targets, const py::list& layers,
                        const NetworkObjective& objective) {
  const NetworkState state{
      .layers = to_layers(layers, rows.table.columns), .first = {}, .second = {}};
  const NetworkProblem problem = to_problem(rows, targets, state.layers, objective);
  Layers gradient;
  for (const Matrix& layer : state.layers) gradient.emplace_back(layer.rows(), layer.columns());
  const double value = without_gil([&] {
    return descent_kernels()
        .network_passes(problem, state, std::min<Index>(rows.table.rows, 400))
        ->differentiate(gradient);
  });
  return py::make_tuple(value, to_list(std::move(gradient)));
}

Array<double> predict_network(const Rows& rows, const py::list& arrays, Architecture architecture) {
  const Layers layers = to_layers(arrays, rows.table.columns);
  Array<double> output({rows.table.rows, layers.back().columns()});
  double* const values = output.mutable_data();
  without_gil([&] { descent_kernels().predict_network(rows.table, layers, architecture, values); });
  return output;
}

}  // namespace

void bind_network(py::module_& module) {
  py::native_enum<Activation>(module, "Activation", "enum.Enum")
      .value("identity", Activation::identity)
      .value("logistic", Activation::logistic)
      .value("tanh", Activation::tanh)
      .value("relu", Activation::relu)
      .finalize();
  py::native_enum<Output>(module, "Output", "enum.Enum")
      .value("identity", Output::identity)
      .value("logistic", Output::logistic)
      .value("softmax", Output::softmax)
      .finalize();
  py::class_<Architecture>(module, "Architecture")
      .def(py::init<Activation, Output>(), "activation"_a, "output"_a);
  py::class_<NetworkObjective>(module, "NetworkObjective")
      .def(py::init(&to_objective), "architecture"_a, "centres"_a, "scales"_a, "penalties"_a,
           "weight_factor"_a);
  py::class_<NetworkOptions>(module, "NetworkOptions")
      .def(py::init(&to_network_options), "adam"_a, "first_rate"_a, "first_decay"_a,
           "second_decay"_a, "epsilon"_a, "nesterov"_a, "power"_a, "adaptive"_a, "shuffle"_a,
           "max_epochs"_a, "tolerance"_a, "patience"_a, "batch_size"_a);
  py::class_<OptimiserState>(module, "OptimiserState")
      .def(py::init<py::list, py::list, Index, double, double, Index, double, std::uint64_t>(),
           "first"_a, "second"_a, "steps"_a, "rate"_a, "best"_a, "waited"_a, "rows_seen"_a,
           "seed"_a)
      .def_readonly("first", &OptimiserState::first)
      .def_readonly("second", &OptimiserState::second)
      .def_readonly("steps", &OptimiserState::steps)
      .def_readonly("rate", &OptimiserState::rate)
      .def_readonly("best", &OptimiserState::best)
      .def_readonly("waited", &OptimiserState::waited)
      .def_readonly("rows_seen", &OptimiserState::rows_seen)
      .def_readonly("seed", &OptimiserState::seed);
  py::class_<TrainingReport>(module, "TrainingReport")
      .def_readonly("layers", &TrainingReport::layers)
      .def_readonly("optimiser", &TrainingReport::optimiser)
      .def_readonly("status", &TrainingReport::status)
      .def_readonly("history", &TrainingReport::history);
  module.def("train_network", train);
  module.def("differentiate_network", differentiate);
  module.def("predict_network", predict_network);
}

}  // namespace mlopt
