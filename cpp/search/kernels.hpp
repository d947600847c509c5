// The vectorised entry point of the classifier. kernels/entry.cpp is compiled once for each level.
#pragma once

#include <memory>

#include "core/dispatch.hpp"
#include "search/passes.hpp"

namespace mlopt {

/// Rows of positive weight, each with a class number. The arrays must outlive the passes.
struct LabelledRows {
  Table table;
  Weights weights;
  const std::int32_t* labels = nullptr;
  Index classes = 2;
};

MLOPT_DECLARE_PER_LEVEL(std::unique_ptr<MarginPasses> margin_passes(const LabelledRows& rows))

inline std::unique_ptr<MarginPasses> local_margin_passes(const LabelledRows& rows) {
  return MLOPT_DISPATCH(margin_passes)(rows);
}

}  // namespace mlopt
