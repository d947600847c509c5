// The vectorised entry points of support vector regression, compiled once for each level.
#pragma once

#include <memory>

#include "core/dispatch.hpp"
#include "svm/kernel_passes.hpp"

namespace mlopt {

/// The arguments must outlive the passes.
struct SupportKernels {
  std::unique_ptr<KernelPasses> (*kernel_passes)(const Table& table, const Kernel& kernel,
                                                 Index cache_bytes);
  /// Adds the kernel sums to `output`, in float64. Both tables are dense, or both sparse.
  void (*predict)(const Table& table, const Table& vectors, const Values& coefficients,
                  const Kernel& kernel, double* output);
};

MLOPT_DECLARE_PER_LEVEL(extern const SupportKernels support_entries)

inline const SupportKernels& support_kernels() { return MLOPT_DISPATCH(support_entries); }

}  // namespace mlopt
