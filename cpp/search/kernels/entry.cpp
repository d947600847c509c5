// The classifier's kernels for one level.
#include "search/kernels/memory_passes.hpp"

MLOPT_KERNELS_BEGIN

std::unique_ptr<MarginPasses> margin_passes(const LabelledRows& rows) {
  return std::make_unique<MemoryMarginPasses>(rows);
}

MLOPT_KERNELS_END
