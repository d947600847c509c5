#include "core/index_scan.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/simd.hpp"

MLOPT_KERNELS_BEGIN

namespace {

template <class Position>
IndexScan scan_with_lanes(const Position* indices, Index count, Index columns) {
  constexpr Index width = lanes_of<Position>;
  const auto last =
      static_cast<Position>(std::min<Index>(columns - 1, std::numeric_limits<Position>::max()));
  IndexScan found{.in_range = indices[0] >= 0 && indices[0] <= last};
  Vector<Position> least{};
  Vector<Position> greatest = broadcast(last);
  Vector<Position> ascents{};
  Index next = 1;
  for (; next + width <= count; next += width) {
    __builtin_prefetch(indices + next + (4096 / sizeof(Position)), 0, 2);
    const Vector<Position> some = load_once(indices + next);
    least = min(least, some);
    greatest = max(greatest, some);
    ascents = some > load(indices + next - 1) ? ascents + 1 : ascents;
  }
  found.descents = next - 1;
  for (Index lane = 0; lane < width; ++lane) {
    found.in_range = found.in_range && least[lane] == 0 && greatest[lane] == last;
    found.descents -= ascents[lane];
  }
  for (; next < count; ++next) {
    found.in_range = found.in_range && indices[next] >= 0 && indices[next] <= last;
    found.descents += indices[next] <= indices[next - 1] ? 1 : 0;
  }
  return found;
}

}  // namespace

const IndexScanners index_scanners{scan_with_lanes<std::int32_t>, scan_with_lanes<Index>};

MLOPT_KERNELS_END
