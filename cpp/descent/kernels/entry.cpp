// The networks' kernels for one level.
#include "descent/kernels.hpp"
#include "descent/kernels/network_training.hpp"
#include "descent/kernels/prediction.hpp"

MLOPT_KERNELS_BEGIN

namespace {

std::unique_ptr<NetworkPasses> network_passes(const NetworkProblem& problem,
                                              const NetworkState& state, Index batch_size) {
  return std::make_unique<MemoryNetworkPasses>(problem, state, batch_size);
}

}  // namespace

const DescentKernels descent_entries{
    .network_passes = network_passes,
    .predict_network = predict_network,
};

MLOPT_KERNELS_END
