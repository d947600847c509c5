// The vectorised entry points that the families share, compiled once for each level.
#pragma once

#include "core/dispatch.hpp"
#include "core/matrix.hpp"

namespace mlopt {

/// See `Cholesky`.
struct CoreKernels {
  /// In place. Returns whether every pivot was sound.
  bool (*factorise)(Matrix& upper);
  void (*substitute_forward)(const Matrix& upper, double* values);
  void (*substitute_back)(const Matrix& upper, double* values);
};

MLOPT_DECLARE_PER_LEVEL(extern const CoreKernels core_entries)

inline const CoreKernels& core_kernels() { return MLOPT_DISPATCH(core_entries); }

}  // namespace mlopt
