// The LAPACK routines in use. The bindings take them from SciPy, so there is nothing to link.
#pragma once

namespace mlopt {

struct Lapack {
  void (*dpotrf)(const char* triangle, const int* size, double* matrix, const int* stride,
                 int* info) = nullptr;
  void (*dpotrs)(const char* triangle, const int* size, const int* sides, const double* factor,
                 const int* stride, double* values, const int* values_stride, int* info) = nullptr;
};

inline Lapack lapack;

}  // namespace mlopt
