// The gradient learners' kernels for one level.
#include "core/column_statistics.hpp"
#include "descent/kernels.hpp"
#include "descent/kernels/memory_passes.hpp"
#include "descent/kernels/network_training.hpp"
#include "descent/kernels/prediction.hpp"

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

}  // namespace

const DescentKernels descent_entries{
    .column_statistics = column_statistics,
    .sampled_columns = sampled_columns,
    .plane_passes = plane_passes,
    .network_passes = network_passes,
    .predict_network = predict_network,
    .class_probabilities = class_probabilities,
};

MLOPT_KERNELS_END
