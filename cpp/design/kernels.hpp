// The passes that solvers choose their units from, compiled once for each level.
#pragma once

#include <vector>

#include "core/buffer.hpp"
#include "core/dispatch.hpp"
#include "core/matrix.hpp"
#include "design/layout.hpp"

namespace mlopt {

struct CompressedRows {
  Buffer<double> values;
  Buffer<std::int32_t> indices;
  std::vector<Index> starts;
};

struct DesignKernels {
  /// Three rows: the columns' means, their variances, and the shares of the weight that are not 0.
  Matrix (*column_statistics)(const Table& table, Weights weights);
  /// A row for each of the `wanted` columns, with its cells in up to `count` sampled rows.
  Matrix (*sampled_columns)(const Table& table, const std::vector<Index>& wanted, Index count);
  /// Of a dense table, with a layout whose constant is 0. Returns false if there are more entries,
  /// or some that are not finite.
  bool (*compress)(const Table& table, const Layout& layout, Index most_entries,
                   CompressedRows& copy);
};

MLOPT_DECLARE_PER_LEVEL(extern const DesignKernels design_entries)

inline const DesignKernels& design_kernels() { return MLOPT_DISPATCH(design_entries); }

}  // namespace mlopt
