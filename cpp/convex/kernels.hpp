// The vectorised entry points of the convex linear models, compiled once for each level.
#pragma once

#include <memory>

#include "convex/passes.hpp"
#include "convex/stochastic_passes.hpp"
#include "core/dispatch.hpp"

namespace mlopt {

/// The arrays that the arguments point to must outlive the passes.
struct ConvexKernels {
  std::unique_ptr<ConvexPasses> (*passes)(const Examples& examples, const Objective& objective,
                                          PassOptions options);
  std::unique_ptr<DualPasses> (*dual_passes)(const Examples& examples, const Objective& objective,
                                             PassOptions options);
  std::unique_ptr<StochasticPasses> (*stochastic_passes)(const StochasticProblem& problem);
  /// From one score for two classes, or one for each class. Writes rows by classes.
  void (*class_probabilities)(const double* scores, Index rows, Index outputs, Link link,
                              double* output);
};

MLOPT_DECLARE_PER_LEVEL(extern const ConvexKernels convex_entries)

inline const ConvexKernels& convex_kernels() { return MLOPT_DISPATCH(convex_entries); }

}  // namespace mlopt
