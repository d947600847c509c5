// The passes over columns for one level.
#include "design/kernels.hpp"
#include "design/kernels/column_statistics.hpp"
#include "design/kernels/compression.hpp"

MLOPT_KERNELS_BEGIN

namespace {

Matrix column_statistics(const Table& table, Weights weights) {
  return ColumnStatistics(table, weights).measure();
}

}  // namespace

const DesignKernels design_entries{.column_statistics = column_statistics,
                                   .sampled_columns = sampled_columns,
                                   .compress = compress};

MLOPT_KERNELS_END
