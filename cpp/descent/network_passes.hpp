// What training a dense network may ask of the rows.
#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "design/layout.hpp"

namespace mlopt {

enum class Activation : std::uint8_t { identity, logistic, tanh, relu };
/// Each has its matching loss: squared, logistic on each output, and cross-entropy.
enum class Output : std::uint8_t { identity, logistic, softmax };

/// For each layer, a row for each input and then the biases, and a column for each unit.
using Layers = std::vector<Matrix>;

struct Architecture {
  Activation activation = Activation::relu;
  Output output = Output::identity;
};

struct NetworkProblem {
  Table table;
  Weights weights;
  double weight_factor = 1;
  /// Rows by outputs: numbers, or -1 and 1. For a softmax, one class number for each row.
  const float* targets = nullptr;
  Layout layout;
  Architecture architecture;
  /// For each row of each layer, the weight of half its squared norm in a batch's summed loss.
  std::vector<Values> penalties;
};

struct Optimiser {
  bool adam = true;
  double rate = 0;
  /// The momentum, or Adam's two decay rates.
  double first_decay = 0;
  double second_decay = 0;
  double epsilon = 0;
  bool nesterov = false;
};

struct NetworkState {
  Layers layers;
  /// Velocities, or Adam's moments.
  Layers first;
  Layers second;
  /// Batches so far.
  Index steps = 0;
};

class NetworkPasses {
 public:
  virtual ~NetworkPasses() = default;

  /// Returns the mean of the batches' objectives.
  virtual double epoch(const Optimiser& optimiser, bool shuffle, Random& random) = 0;
  [[nodiscard]] virtual NetworkState state() const = 0;
  /// The objective on all the rows as one batch, and its gradient.
  virtual double differentiate(Layers& gradient) = 0;
};

}  // namespace mlopt
