// The choice among the filters. It is made at run time, once for each tile, so that only the loops
// that scan are compiled for each filter.
#pragma once

#include <cstdint>
#include <tuple>
#include <variant>

#include "cluster/kernels/narrow_filter.hpp"
#include "cluster/kernels/sparse_filter.hpp"
#include "cluster/kernels/wide_filter.hpp"

MLOPT_KERNELS_BEGIN

using AnyFilter = std::variant<NarrowFilter, WideFilter, SparseFilter>;
using AnyTile = std::variant<NarrowFilter::Tile, WideFilter::Tile, SparseFilter::Tile>;

inline AnyFilter filter_for(const Table& table) {
  // Sparse rows that are short or fairly full are quicker, and no larger, packed densely.
  if (table.columns > 16 + (3 * table.values_per_row())) return SparseFilter{};
  if (table.columns > NarrowFilter::most_columns) return WideFilter{};
  return NarrowFilter{};
}

/// Centres packed for one of the filters.
class PackedCentres {
 public:
  /// Only the centres that have `changed` since the last call are packed again.
  void pack(AnyFilter filter, const Table& centres, const Frame& frame,
            const std::uint8_t* changed) {
    std::visit(
        [&]<class Filter>(Filter) {
          std::get<typename Filter::Centres>(kinds_).pack(centres, frame, changed);
        },
        filter);
  }

  template <class Filter>
  [[nodiscard]] const typename Filter::Centres& as() const {
    return std::get<typename Filter::Centres>(kinds_);
  }

 private:
  std::tuple<NarrowFilter::Centres, WideFilter::Centres, SparseFilter::Centres> kinds_;
};

MLOPT_KERNELS_END
