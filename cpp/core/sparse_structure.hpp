// The check of a CSR matrix's index arrays. SciPy lets them hold anything.
#pragma once

#include <cstdint>
#include <span>

#include "core/table.hpp"

namespace mlopt {

/// From best to worst.
enum class SparseStructure : std::uint8_t {
  /// The indices of each row strictly increase. Kernels read nothing else.
  canonical,
  /// Safe to read, but some row has its indices out of order, or one of them twice.
  unsorted,
  /// Following the row starts or the indices would lead outside an array.
  malformed,
};

/// Row i holds `indices[row_starts[i]]` up to `indices[row_starts[i + 1]]`, which must lie in
/// [0, columns). Indices after the last row are ignored. `Position` is `std::int32_t` or `Index`.
template <class Position>
SparseStructure sparse_structure(std::span<const Position> row_starts,
                                 std::span<const Position> indices, Index columns);

/// Copies positions from either of those types to the other, on several threads.
template <class From, class To>
void convert_positions(const From* source, Index count, To* target);

}  // namespace mlopt
