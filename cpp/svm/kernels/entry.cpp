// Support vector regression's kernels for one level.
#include "svm/kernels.hpp"
#include "svm/kernels/memory_kernel_passes.hpp"

MLOPT_KERNELS_BEGIN

namespace {

std::unique_ptr<KernelPasses> kernel_passes(const Table& table, const Kernel& kernel,
                                            Index cache_bytes) {
  return std::make_unique<MemoryKernelPasses>(table, kernel, cache_bytes);
}

void predict(const Table& table, const Table& vectors, const Values& coefficients,
             const Kernel& kernel, double* output) {
  add_kernel_sums<double>(KernelFrame(kernel, vectors), vectors, coefficients, 1, table, output);
  if (!std::isfinite(squared_norm(output, table.rows))) reject_overflow();
}

}  // namespace

const SupportKernels support_entries{.kernel_passes = kernel_passes, .predict = predict};

MLOPT_KERNELS_END
