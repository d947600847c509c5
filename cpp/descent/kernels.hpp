// The vectorised entry points of the gradient learners, compiled once for each level.
#pragma once

#include <memory>
#include <vector>

#include "core/dispatch.hpp"
#include "descent/network_passes.hpp"
#include "descent/plane_passes.hpp"

namespace mlopt {

/// A problem must outlive its passes.
struct DescentKernels {
  /// Three rows: the columns' means, their variances, and the shares of the weight that are not 0.
  Matrix (*column_statistics)(const Table& table, Weights weights);
  Matrix (*sampled_columns)(const Table& table, const std::vector<Index>& wanted, Index count);
  std::unique_ptr<PlanePasses> (*plane_passes)(const PlaneProblem& problem);
  std::unique_ptr<NetworkPasses> (*network_passes)(const NetworkProblem& problem,
                                                   const NetworkState& state, Index batch_size);
  /// Writes rows by outputs, in float64.
  void (*predict_network)(const Table& table, const Layers& layers, Architecture architecture,
                          double* output);
  /// From the scores of one plane for two classes, or of each class against the rest. The link is
  /// logistic, or else that of the modified Huber loss.
  void (*class_probabilities)(const double* scores, Index rows, Index planes, bool logistic,
                              double* output);
};

MLOPT_DECLARE_PER_LEVEL(extern const DescentKernels descent_entries)

inline const DescentKernels& descent_kernels() { return MLOPT_DISPATCH(descent_entries); }

}  // namespace mlopt
