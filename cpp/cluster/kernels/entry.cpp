// The clustering kernels for one level: picks the filter that suits a table.
#include "cluster/kernels.hpp"
#include "cluster/kernels/absorption.hpp"
#include "cluster/kernels/distances.hpp"
#include "cluster/kernels/memory_passes.hpp"
#include "cluster/kernels/narrow_filter.hpp"
#include "cluster/kernels/nearest.hpp"
#include "cluster/kernels/pull.hpp"
#include "cluster/kernels/sparse_filter.hpp"
#include "cluster/kernels/valley.hpp"
#include "cluster/kernels/wide_filter.hpp"

MLOPT_KERNELS_BEGIN

namespace {

template <class Action>
auto with_filter(const Table& table, const Action& action) {
  // Sparse rows that are short or fairly full are quicker, and no larger, packed densely.
  if (table.columns > 16 + (3 * table.values_per_row())) return action(SparseFilter{});
  return table.columns <= NarrowFilter::most_columns ? action(NarrowFilter{})
                                                     : action(WideFilter{});
}

std::unique_ptr<LocalPasses> local_passes(const Table& table, Weights weights) {
  return with_filter(table, [&]<class Filter>(Filter) -> std::unique_ptr<LocalPasses> {
    return std::make_unique<MemoryPasses<Filter>>(table, weights);
  });
}

void nearest(const Table& table, const Matrix& centres, bool strict, std::int32_t* labels) {
  with_filter(table,
              [&]<class Filter>(Filter) { label_nearest<Filter>(table, centres, strict, labels); });
}

void distances(const Table& table, const Matrix& centres, bool single_precision, void* output) {
  if (single_precision) {
    write_distances(table, centres, static_cast<float*>(output));
  } else {
    write_distances(table, centres, static_cast<double*>(output));
  }
}

}  // namespace

const ClusterKernels cluster_entries{
    .local_passes = local_passes,
    .nearest = nearest,
    .inertia = direct_inertia,
    .absorb = absorb,
    .distances = distances,
    .valley = measure_valley,
    .pull = measure_pull,
    .squared_distance = squared_distance,
    .copy_row = copy_row,
};

MLOPT_KERNELS_END
