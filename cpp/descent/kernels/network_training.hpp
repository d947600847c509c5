// Backpropagation in float32, for rows in memory.
//
// A batch has two phases. Threads first share its rows, and take them forwards and back. They then
// share the weights, and update each tile straight from its gradient. Neither phase adds up parts
// from different threads, so the weights do not depend on the thread count.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "convex/kernels/losses.hpp"
#include "descent/kernels/network.hpp"
#include "descent/kernels/update.hpp"
#include "design/row_order.hpp"

MLOPT_KERNELS_BEGIN

class MemoryNetworkPasses final : public NetworkPasses {
 public:
  MemoryNetworkPasses(const NetworkProblem& problem, const NetworkState& state, Index batch_size)
      : problem_(problem),
        network_(state.layers, problem.layout, problem.architecture.activation),
        first_(network_.sheets_of(state.first)),
        second_(network_.sheets_of(state.second)),
        steps_(state.steps),
        batch_size_(batch_size),
        chunks_(divide_up(batch_size, chunk_rows)),
        inputs_(batch_size, problem.layout.head_width),
        outputs_(network_.output_sheets(batch_size)),
        errors_(network_.output_sheets(batch_size)),
        order_(problem.table.rows, 1) {
    for (Index layer = 0; layer < network_.depth(); ++layer) {
      const Index dense = network_.dense_rows(layer);
      const Index rows = network_.rows(layer);
      for (Index row = 0; row < dense; row += tile_rows)
        tiles_.push_back({.layer = layer, .first = row, .end = std::min(row + tile_rows, dense)});
      for (Index row = problem.layout.head_width; layer == 0 && row < rows; row += 4 * tile_rows)
        tiles_.push_back(
            {.layer = layer, .first = row, .end = std::min(row + (4 * tile_rows), rows)});
      std::vector<float>& penalties = penalties_.emplace_back(rows);
      for (Index row = 0; row < std::ssize(problem.penalties[layer]); ++row)
        penalties[network_.place(layer, row)] = static_cast<float>(problem.penalties[layer][row]);
      transposed_.emplace_back(layer > 0 ? network_.units(layer) : 0, rows);
      if (layer > 0) transpose_rows(layer, 0, rows);
      row_cycles_ += static_cast<double>((layer == 0 ? problem.table.values_per_row() + 1 : rows) *
                                         round_up(network_.units(layer), lanes)) /
                     (2 * lanes);
      update_cycles_ += static_cast<double>(rows * network_.units(layer));
    }
    if (problem.layout.has_tail())
      tail_gradient_ = Sheet<float>(problem.layout.size, network_.units(0));
  }

  double epoch(const Optimiser& optimiser, bool shuffle, Random& random) override {
    if (shuffle) order_.shuffle(random);
    const Blocks batches{.total = problem_.table.rows, .size = batch_size_};
    double total = 0;
    for (Index batch = 0; batch < batches.count(); ++batch) {
      const Update update(optimiser, ++steps_);
      total +=
          run_batch(batches.first(batch), batches.length(batch),
                    [&](Index layer, Index row, const float* gradient, float share) {
                      return update.apply(network_.weights()[layer][row], first_[layer][row],
                                          optimiser.adam ? second_[layer][row] : nullptr, gradient,
                                          share, penalties_[layer][row], network_.units(layer));
                    });
    }
    return total / static_cast<double>(problem_.table.rows);
  }

  [[nodiscard]] NetworkState state() const override {
    return {.layers = network_.layers_of(network_.weights()),
            .first = network_.layers_of(first_),
            .second = network_.layers_of(second_),
            .steps = steps_};
  }

  double differentiate(Layers& gradient) override {
    const std::vector<Sheet<float>> sums = network_.sheets_of(gradient);
    const Blocks batches{.total = problem_.table.rows, .size = batch_size_};
    const float share = 1 / static_cast<float>(problem_.table.rows);
    double total = 0;
    for (Index batch = 0; batch < batches.count(); ++batch) {
      total += run_batch(batches.first(batch), batches.length(batch),
                         [&](Index layer, Index row, const float* part, float) {
                           const float penalty = batch == 0 ? penalties_[layer][row] : 0;
                           const float* weights = network_.weights()[layer][row];
                           float squares = 0;
                           for (Index i = 0; i < network_.units(layer); ++i) {
                             sums[layer][row][i] += share * (part[i] + (penalty * weights[i]));
                             squares += weights[i] * weights[i];
                           }
                           return penalty * squares / 2;
                         });
    }
    gradient = network_.layers_of(sums);
    return total / static_cast<double>(problem_.table.rows);
  }

 private:
  static constexpr Index chunk_rows = 50;
  static constexpr Index tile_rows = 48;

  struct Tile {
    Index layer;
    Index first;
    Index end;
  };

  /// Calls `use(layer, row, summed gradient, 1 / count)`, which returns the row's penalty. The
  /// result is the summed loss plus those.
  template <class Use>
  double run_batch(Index first, Index count, const Use& use) {
    const Blocks chunks{.total = count, .size = chunk_rows};
    parts_.assign(chunks.count() + std::ssize(tiles_), 0.0);
    const double cycles = static_cast<double>(count) * row_cycles_;
    parallel_for(chunks.count(), (2 * cycles) + (100.0 * static_cast<double>(count)),
                 [&](Index chunk, int) {
                   parts_[chunk] = propagate(chunks_[chunk], first + chunks.first(chunk),
                                             chunks.first(chunk), chunks.length(chunk));
                 });
    if (problem_.layout.has_tail()) add_tail_gradients(chunks);
    parallel_for(std::ssize(tiles_), cycles + update_cycles_, [&](Index number, int worker) {
      parts_[chunks.count() + number] = use_tile(tiles_[number], count, gradients_[worker], use);
    });
    return std::reduce(parts_.begin(), parts_.end());
  }

  /// Takes some rows forwards and their errors back. Returns their summed loss.
  double propagate(ScaledRows<float>& rows, Index position, Index slot, Index count) {
    rows.reserve(std::min(chunk_rows, batch_size_), inputs_.stride());
    rows.load_runs(problem_.table, problem_.layout, order_.starts(position, count), 1);
    std::copy_n(rows.head(0), count * inputs_.stride(), inputs_[slot]);
    network_.forward(rows, outputs_, slot);
    const double loss = find_output_errors(rows, slot);
    for (Index layer = network_.depth() - 1; layer > 0; --layer) {
      float* const errors = errors_[layer - 1][slot];
      const float* values = outputs_[layer - 1][slot];
      const Index stride = errors_[layer - 1].stride();
      const Index units = network_.units(layer - 1);
      write_product<float>({errors_[layer][slot], errors_[layer].stride()},
                           {transposed_[layer][0], transposed_[layer].stride()},
                           {.rows = count, .depth = network_.units(layer), .columns = units},
                           {errors, stride});
      const Activation kind = problem_.architecture.activation;
      for (Index start = 0; start < count * stride; start += stride) {
        for (Index at = start; at < start + units; at += lanes)
          store(errors + at, load(errors + at) * activation_slope(kind, load(values + at)));
      }
    }
    return loss;
  }

  [[nodiscard]] double find_output_errors(const ScaledRows<float>& rows, Index slot) const {
    const Index count = network_.units(network_.depth() - 1);
    const Output output = problem_.architecture.output;
    const auto weight = [&](Index i) {
      return static_cast<float>(problem_.weights[rows.number(i)] * problem_.weight_factor);
    };
    double total = 0;
    for (Index i = 0; i < rows.size() && output == Output::softmax; ++i) {
      float* const scores = outputs_.back()[slot + i];
      const auto label = static_cast<Index>(problem_.targets[rows.number(i)]);
      const float own = scores[label];
      total += weight(i) * (softmax(scores, count) - own);
      for (Index j = 0; j < count; j += lanes)
        store(errors_.back()[slot + i] + j, weight(i) * load(scores + j));
      errors_.back()[slot + i][label] -= weight(i);
    }
    const Loss loss = output == Output::logistic
                          ? Loss{.shape = Loss::Shape::logistic, .classifies = true}
                          : Loss{};
    for (Index j = 0; j < count && output != Output::softmax; ++j) {
      for (Index first = 0; first < rows.size(); first += lanes) {
        const Index present = std::min<Index>(lanes, rows.size() - first);
        float gathered[3][lanes] = {};
        for (Index i = 0; i < present; ++i) {
          gathered[0][i] = outputs_.back()[slot + first + i][j];
          gathered[1][i] = problem_.targets[(rows.number(first + i) * count) + j];
          gathered[2][i] = weight(first + i);
        }
        const Floats slopes =
            with_loss(loss, load(gathered[0]), Floats{}, load(gathered[1]),
                      [&](const auto& shape, Floats signs) MLOPT_INLINE_LAMBDA {
                        total += sum(shape.value(loss.softness) * load(gathered[2]));
                        return signs * shape.slope(loss.softness) * load(gathered[2]);
                      });
        for (Index i = 0; i < present; ++i) errors_.back()[slot + first + i][j] = slopes[i];
      }
    }
    return total;
  }

  void add_tail_gradients(Blocks chunks) {
    const Index count = network_.units(0);
    for (Index slot = 0; slot < chunks.total; ++slot) {
      const float* errors = errors_[0][slot];
      chunks_[slot / chunk_rows].tail(slot % chunk_rows).for_each([&](Index column, float value) {
        float* const sums = tail_gradient_[problem_.layout.head_width + column];
        for (Index i = 0; i < count; i += lanes)
          store(sums + i, load(sums + i) + (value * load(errors + i)));
      });
    }
  }

  template <class Use>
  double use_tile(Tile tile, Index count, Buffer<float>& scratch, const Use& use) {
    const Index layer = tile.layer;
    const Index stride = errors_[layer].stride();
    const bool in_tail = tile.first >= network_.dense_rows(layer);
    scratch.reserve(tile_rows * stride);
    if (!in_tail) {
      const Sheet<float>& inputs = layer == 0 ? inputs_ : outputs_[layer - 1];
      write_product<float>(
          {inputs[0] + tile.first, 1, inputs.stride()}, {errors_[layer][0], stride},
          {.rows = tile.end - tile.first, .depth = count, .columns = network_.units(layer)},
          {scratch.data(), stride});
    }
    double penalty = 0;
    for (Index row = tile.first; row < tile.end; ++row) {
      float* const gradient =
          in_tail ? tail_gradient_[row] : scratch.data() + ((row - tile.first) * stride);
      penalty += use(layer, row, gradient, 1 / static_cast<float>(count));
      if (in_tail) std::fill_n(gradient, tail_gradient_.stride(), 0.0F);
    }
    if (layer > 0) transpose_rows(layer, tile.first, tile.end);
    return penalty;
  }

  /// Errors go back through the weights' transpose, without the biases.
  void transpose_rows(Index layer, Index first, Index end) {
    end = std::min(end, network_.units(layer - 1));
    const Index units = network_.units(layer);
    for (Index row = first; row < end; row += lanes) {
      for (Index column = 0; column < units; column += lanes) {
        Floats square[lanes];
        MLOPT_UNROLL
        for (Index i = 0; i < lanes; ++i)
          square[i] = row + i < end ? load(network_.weights()[layer][row + i] + column) : Floats{};
        transpose(square);
        MLOPT_UNROLL
        for (Index i = 0; i < lanes; ++i) {
          if (column + i < units) store(transposed_[layer][column + i] + row, square[i]);
        }
      }
    }
  }

  const NetworkProblem& problem_;
  Network<float> network_;
  std::vector<Sheet<float>> first_;
  std::vector<Sheet<float>> second_;
  std::vector<Sheet<float>> transposed_;
  std::vector<std::vector<float>> penalties_;
  Index steps_;
  Index batch_size_;
  std::vector<ScaledRows<float>> chunks_;
  Sheet<float> inputs_;
  std::vector<Sheet<float>> outputs_;
  /// The loss's slopes with respect to each layer's sums.
  std::vector<Sheet<float>> errors_;
  Sheet<float> tail_gradient_;
  PerWorker<Buffer<float>> gradients_;
  std::vector<Tile> tiles_;
  Values parts_;
  RowOrder order_;
  double row_cycles_ = 0;
  double update_cycles_ = 0;
};

MLOPT_KERNELS_END
