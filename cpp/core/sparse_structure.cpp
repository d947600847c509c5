#include "core/sparse_structure.hpp"

#include <algorithm>
#include <iterator>

namespace mlopt {
namespace {

/// The places where an index is not above the one before it.
Index count_descents(std::span<const std::int32_t> indices) {
  constexpr Index run = 64;  // A fixed length lets the inner loop be vectorised.
  Index descents = 0;
  Index first = 1;
  for (; first + run <= std::ssize(indices); first += run) {
    const std::int32_t* const some = &indices[first];
    std::int32_t found = 0;
    for (Index i = 0; i < run; ++i) found += some[i] <= some[i - 1] ? 1 : 0;
    descents += found;
  }
  for (; first < std::ssize(indices); ++first)
    descents += indices[first] <= indices[first - 1] ? 1 : 0;
  return descents;
}

// Rows are too short for a loop over each to vectorise, so one flat loop counts the descents. The
// rows are sorted if every descent is at the start of a row, and then in range if their ends are.
bool are_canonical(std::span<const Index> row_starts, std::span<const std::int32_t> indices,
                   Index columns) {
  const Index start = row_starts.front();
  Index descents = count_descents(indices.subspan(start, row_starts.back() - start));
  for (std::size_t row = 0; row + 1 < row_starts.size(); ++row) {
    const Index first = row_starts[row];
    const Index end = row_starts[row + 1];
    if (end == first) continue;
    if (indices[first] < 0 || indices[end - 1] >= columns) return false;
    descents -= first > start && indices[first] <= indices[first - 1] ? 1 : 0;
  }
  return descents == 0;
}

}  // namespace

SparseStructure sparse_structure(std::span<const Index> row_starts,
                                 std::span<const std::int32_t> indices, Index columns) {
  if (row_starts.empty() || row_starts.front() != 0 || row_starts.back() > std::ssize(indices) ||
      !std::ranges::is_sorted(row_starts))
    return SparseStructure::malformed;

  constexpr Index batch = 512;  // Rows at a time, whose indices then stay in cache.
  const Index rows = std::ssize(row_starts) - 1;
  bool canonical = true;
  for (Index row = 0; canonical && row < rows; row += batch) {
    const auto starts = row_starts.subspan(row, std::min(batch, rows - row) + 1);
    canonical = are_canonical(starts, indices, columns);
  }
  if (canonical) return SparseStructure::canonical;

  const auto [least, greatest] = std::ranges::minmax(indices.first(row_starts.back()));
  return least >= 0 && greatest < columns ? SparseStructure::unsorted : SparseStructure::malformed;
}

}  // namespace mlopt
