// A network's outputs, and the probabilities of classes.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/threads.hpp"
#include "descent/kernels/network.hpp"

MLOPT_KERNELS_BEGIN

/// An activation can hide an infinite input, so the inputs are checked with the outputs.
inline bool all_finite(const ScaledRows<double>& rows, const Sheet<double>& scores) {
  double total = squared_norm(rows.head(0), rows.size() * rows.stride()) +
                 squared_norm(scores[0], rows.size() * scores.stride());
  for (Index i = 0; i < rows.size(); ++i) total += rows.tail(i).squared_norm();
  return std::isfinite(total);
}

inline void predict_network(const Table& table, const Layers& layers, Architecture architecture,
                            double* output) {
  const Layout layout(table, Values(table.columns), Values(table.columns, 1.0), 1);
  const Network<double> network(layers, layout, architecture.activation);
  const Index count = layers.back().columns();
  Index cycles = 100;
  for (const Matrix& layer : layers) cycles += layer.rows() * layer.columns() / 8;
  struct Scratch {
    ScaledRows<double> rows;
    std::vector<Sheet<double>> outputs;
  };
  PerWorker<Scratch> scratch;
  const Blocks blocks{.total = table.rows, .size = std::min<Index>(table.rows, 48)};
  parallel_for(blocks.count(), static_cast<double>(table.rows * cycles),
               [&](Index block, int worker) {
                 auto& [rows, outputs] = scratch[worker];
                 if (outputs.empty()) outputs = network.output_sheets(blocks.size);
                 rows.reserve(blocks.size, Sheet<double>::stride_for(layout.head_width));
                 rows.load(table, layout, blocks.first(block), blocks.length(block));
                 network.forward(rows, outputs, 0);
                 if (!all_finite(rows, outputs.back())) {
                   require_finite(table, blocks.first(block), blocks.end(block));
                   reject_overflow();
                 }
                 for (Index i = 0; i < rows.size(); ++i) {
                   double* const scores = outputs.back()[i];
                   if (architecture.output == Output::softmax) softmax(scores, count);
                   for (Index j = 0; j < count && architecture.output == Output::logistic;
                        j += lanes_of<double>)
                     store(scores + j, activate<Activation::logistic>(load(scores + j)));
                   double* const target = output + (rows.number(i) * count);
                   target[0] = scores[0];
                   std::copy(scores + 1, scores + count, target + 1);
                 }
               });
}

/// Calls `action(position, values, how many are real)` on vectors that cover a range.
template <class Action>
MLOPT_INLINE void for_each_vector(const double* values, Index first, Index end,
                                  const Action& action) {
  constexpr Index width = lanes_of<double>;
  for (; first + width <= end; first += width) action(first, load(values + first), width);
  double rest[width] = {};
  std::copy(values + first, values + end, rest);
  action(first, load(rest), end - first);
}

inline void class_probabilities(const double* scores, Index rows, Index planes, bool logistic,
                                double* output) {
  const auto share = [=](Doubles values) MLOPT_INLINE_LAMBDA {
    return logistic ? Logistic<Doubles>{.x = max(values, broadcast(-490.0))}.value()
                    : (min(max(values, broadcast(-1.0)), broadcast(1.0)) + 1) / 2;
  };
  const auto write_pairs = [&](Index row, Doubles values, Index count) MLOPT_INLINE_LAMBDA {
    const Doubles against = share(-values);
    const Doubles towards = share(values);
    for (Index i = 0; i < count; ++i)
      store(output + (2 * (row + i)), Vector<double, 2>{against[i], towards[i]});
  };
  const auto write_shares = [&](Index position, Doubles values, Index count) MLOPT_INLINE_LAMBDA {
    const Doubles shares = share(values);
    for (Index i = 0; i < count; ++i) output[position + i] = shares[i];
  };
  parallel_ranges(rows, 10 * planes, [&](Index first, Index end) {
    if (planes == 1) {
      for_each_vector(scores, first, end, write_pairs);
      return;
    }
    for_each_vector(scores, first * planes, end * planes, write_shares);
    for (double* row = output + (first * planes); row < output + (end * planes); row += planes) {
      const double total = std::reduce(row, row + planes);
      if (total == 0) std::fill_n(row, planes, 1.0);
      const double factor = 1 / (total == 0 ? static_cast<double>(planes) : total);
      for (Index i = 0; i < planes; ++i) row[i] *= factor;
    }
  });
}

MLOPT_KERNELS_END
