// A network's outputs.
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
  const Layout layout(table, Scaling::none(table.columns), 1);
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

MLOPT_KERNELS_END
