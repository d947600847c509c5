#include "core/sparse_structure.hpp"

#include <algorithm>
#include <iterator>

#include "core/index_scan.hpp"
#include "core/threads.hpp"

namespace mlopt {
namespace {

/// The rows are sorted if every descent is at the start of one.
template <class Position>
SparseStructure structure_of_rows(std::span<const Position> starts,
                                  std::span<const Position> indices, Index columns) {
  const Index first = starts.front();
  const Index end = starts.back();
  Position backwards = 0;
  for (std::size_t row = 1; row < starts.size(); ++row)
    backwards |= starts[row] < starts[row - 1] ? 1 : 0;
  if (first < 0 || end > std::ssize(indices) || backwards != 0) return SparseStructure::malformed;
  if (first == end) return SparseStructure::canonical;

  const auto scan = std::get<IndexScanner<Position>>(MLOPT_DISPATCH(index_scanners));
  auto [in_range, descents] = scan(&indices[first], end - first, columns);
  if (!in_range) return SparseStructure::malformed;
  // Leaves out the empty rows at either end, whose starts have no index on one side.
  const auto last = std::ranges::lower_bound(starts, end);
  for (auto start = std::ranges::upper_bound(starts, first); start < last; ++start) {
    const Index is_new = start[0] != start[-1] ? 1 : 0;
    descents -= is_new & (indices[*start] <= indices[*start - 1] ? 1 : 0);
  }
  return descents == 0 ? SparseStructure::canonical : SparseStructure::unsorted;
}

}  // namespace

template <class Position>
SparseStructure sparse_structure(std::span<const Position> row_starts,
                                 std::span<const Position> indices, Index columns) {
  if (row_starts.empty() || row_starts.front() != 0) return SparseStructure::malformed;
  const Index rows = std::ssize(row_starts) - 1;
  if (rows == 0) return SparseStructure::canonical;
  // A range's indices stay in cache between its two loops.
  return std::ranges::max(
      map_ranges(rows, 4 + (std::ssize(indices) / rows), [&](Index first, Index end) {
        return structure_of_rows(row_starts.subspan(first, end - first + 1), indices, columns);
      }));
}

template <class From, class To>
void convert_positions(const From* source, Index count, To* target) {
  parallel_ranges(count, 1, [=](Index first, Index end) {
    std::transform(source + first, source + end, target + first,
                   [](From position) { return static_cast<To>(position); });
  });
}

template void convert_positions(const std::int32_t*, Index, Index*);
template void convert_positions(const Index*, Index, std::int32_t*);
template SparseStructure sparse_structure(std::span<const std::int32_t>,
                                          std::span<const std::int32_t>, Index);
template SparseStructure sparse_structure(std::span<const Index>, std::span<const Index>, Index);

}  // namespace mlopt
