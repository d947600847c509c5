// The clustering kernels for one level.
#include "cluster/kernels.hpp"
#include "cluster/kernels/absorption.hpp"
#include "cluster/kernels/distances.hpp"
#include "cluster/kernels/memory_passes.hpp"
#include "cluster/kernels/nearest.hpp"
#include "cluster/kernels/pull.hpp"
#include "cluster/kernels/valley.hpp"

MLOPT_KERNELS_BEGIN

namespace {

std::unique_ptr<LocalPasses> local_passes(const Table& table, Weights weights) {
  return std::make_unique<MemoryPasses>(table, weights, filter_for(table));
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
    .nearest = label_nearest,
    .inertia = direct_inertia,
    .absorb = absorb,
    .distances = distances,
    .valley = measure_valley,
    .pull = measure_pull,
    .squared_distance = squared_distance,
    .copy_row = copy_row,
};

MLOPT_KERNELS_END
