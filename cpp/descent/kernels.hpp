// The vectorised entry points of the networks, compiled once for each level.
#pragma once

#include <memory>

#include "core/dispatch.hpp"
#include "descent/network_passes.hpp"

namespace mlopt {

/// A problem must outlive its passes.
struct DescentKernels {
  std::unique_ptr<NetworkPasses> (*network_passes)(const NetworkProblem& problem,
                                                   const NetworkState& state, Index batch_size);
  /// Writes rows by outputs, in float64.
  void (*predict_network)(const Table& table, const Layers& layers, Architecture architecture,
                          double* output);
};

MLOPT_DECLARE_PER_LEVEL(extern const DescentKernels descent_entries)

inline const DescentKernels& descent_kernels() { return MLOPT_DISPATCH(descent_entries); }

}  // namespace mlopt
