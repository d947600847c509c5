// The LAPACK routines in use. The bindings take them from SciPy, so there is nothing to link.
#pragma once

namespace mlopt {

struct Lapack {
  void (*dpotrf)(const char* triangle, const int* size, double* matrix, const int* stride,
                 int* info) = nullptr;
};

inline Lapack lapack;

}  // namespace mlopt
