// The vectorised part of the check of a sparse matrix's structure.
#pragma once

#include <cstdint>
#include <utility>

#include "core/dispatch.hpp"
#include "core/table.hpp"

namespace mlopt {

struct IndexScan {
  /// Whether all lie in [0, columns).
  bool in_range = true;
  /// The places where an index is not above the one before it.
  Index descents = 0;
};

/// Rows are too short for a loop over each to vectorise, so this one ignores where they end. There
/// must be at least one index.
template <class Position>
using IndexScanner = IndexScan (*)(const Position* indices, Index count, Index columns);

using IndexScanners = std::pair<IndexScanner<std::int32_t>, IndexScanner<Index>>;

MLOPT_DECLARE_PER_LEVEL(extern const IndexScanners index_scanners)

}  // namespace mlopt
