// The check of a CSR matrix's index arrays. SciPy lets them hold anything.
#pragma once

#include <cstdint>
#include <span>

#include "core/table.hpp"

namespace mlopt {

enum class SparseStructure : std::uint8_t {
  /// The indices of each row strictly increase. Kernels read nothing else.
  canonical,
  /// Safe to read, but some row has its indices out of order, or one of them twice.
  unsorted,
  /// Following the row starts or the indices would lead outside an array.
  malformed,
};

/// Row i holds `indices[row_starts[i]]` up to `indices[row_starts[i + 1]]`, which must lie in
/// [0, columns). Indices after the last row are ignored.
SparseStructure sparse_structure(std::span<const Index> row_starts,
                                 std::span<const std::int32_t> indices, Index columns);

}  // namespace mlopt
