// The gradient learners' kernels for one level.
#include "core/column_statistics.hpp"
#include "descent/kernels.hpp"
#include "descent/kernels/memory_passes.hpp"
#include "descent/kernels/network_training.hpp"

MLOPT_KERNELS_BEGIN

namespace {

Matrix column_statistics(const Table& table, Weights weights) {
  return ColumnStatistics(table, weights).measure();
}

std::unique_ptr<PlanePasses> plane_passes(const PlaneProblem& problem) {
  return std::make_unique<MemoryPlanePasses>(problem);
}

std::unique_ptr<NetworkPasses> network_passes(const NetworkProblem& problem,
                                              const NetworkState& state, Index batch_size) {
  return std::make_unique<MemoryNetworkPasses>(problem, state, batch_size);
}

void predict_network(const Table& table, const Layers& layers, Architecture architecture,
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
                 for (Index i = 0; i < rows.size(); ++i) {
                   // An activation can hide an infinite input.
                   double* const scores = outputs.back()[i];
                   if (!std::isfinite(squared_norm(rows.head(i), layout.head_width) +
                                      rows.tail(i).squared_norm() + squared_norm(scores, count))) {
                     require_finite(table, blocks.first(block), blocks.end(block));
                     reject_overflow();
                   }
                   if (architecture.output == Output::softmax) softmax(scores, count);
                   for (Index j = 0; j < count && architecture.output == Output::logistic;
                        j += lanes_of<double>)
                     store(scores + j, activate<Activation::logistic>(load(scores + j)));
                   std::copy_n(scores, count, output + (rows.number(i) * count));
                 }
               });
}

}  // namespace

const DescentKernels descent_entries{
    .column_statistics = column_statistics,
    .plane_passes = plane_passes,
    .network_passes = network_passes,
    .predict_network = predict_network,
};

MLOPT_KERNELS_END
