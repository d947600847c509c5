// The convex linear models' kernels for one level.
#include "convex/kernels.hpp"
#include "convex/kernels/dual_passes.hpp"
#include "convex/kernels/memory_passes.hpp"
#include "convex/kernels/probabilities.hpp"
#include "convex/kernels/stochastic_passes.hpp"

MLOPT_KERNELS_BEGIN

namespace {

template <class Interface, class Passes>
std::unique_ptr<Interface> make_convex_passes(const Examples& examples, const Objective& objective,
                                              PassOptions options) {
  return std::make_unique<Passes>(examples, objective, options);
}

std::unique_ptr<StochasticPasses> stochastic_passes(const StochasticProblem& problem) {
  return std::make_unique<MemoryStochasticPasses>(problem);
}

}  // namespace

const ConvexKernels convex_entries{
    .passes = make_convex_passes<ConvexPasses, MemoryConvexPasses>,
    .dual_passes = make_convex_passes<DualPasses, MemoryDualPasses>,
    .stochastic_passes = stochastic_passes,
    .class_probabilities = class_probabilities,
};

MLOPT_KERNELS_END
