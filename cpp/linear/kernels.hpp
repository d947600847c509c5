// The vectorised entry points of least squares. kernels/entry.cpp is compiled once for each level.
#pragma once

#include <memory>
#include <vector>

#include "core/dispatch.hpp"
#include "linear/passes.hpp"

namespace mlopt {

/// Rows of positive weight. The arrays must outlive anything made from this.
struct Regression {
  Table features;
  /// Dense.
  Table targets;
  Weights weights;
  /// See `Moments`.
  std::vector<double> precisions;
  /// The same. If empty, the passes choose one.
  std::vector<double> shift;
  /// The rows are part of a larger table, so a column that is tiny here need not be refused.
  bool partial = false;
};

/// Ridge fits for several penalties, in the eigenvectors of the centred Gram matrix.
struct RidgePath {
  /// Columns by eigenvectors.
  Matrix rotation;
  /// Eigenvectors by penalties: one over the eigenvalue plus the penalty.
  Matrix inverses;
  /// Eigenvectors by targets, and within each by penalties.
  Matrix coefficients;
  /// What the intercept adds to the leverage of a row of weight 1.
  double constant_leverage = 0;
};

struct LinearKernels {
  std::unique_ptr<LinearPasses> (*local_passes)(const Regression& problem);
  Extended (*dot)(ExtendedSpan left, ExtendedSpan right, Index count);
  /// Writes rows by targets. `coefficients` is targets by columns.
  void (*predict)(const Table& table, const Matrix& coefficients, const double* intercepts,
                  double* output);
  /// For sparse X, with a column of ones appended: X' W X times the one or two columns of
  /// `factors`.
  Matrix (*normal_product)(const Table& table, Weights weights, const Matrix& factors);
  /// The rows' Gram matrix. Both tables are sparse and float64.
  Matrix (*row_products)(const Table& table, const Table& transposed);
  /// The sums of squared residuals, targets by penalties. Unless `output` is null, it gets each
  /// row's residuals, times the root of its weight. The shift is the means.
  Matrix (*leave_one_out)(const Regression& problem, const RidgePath& path, double* output);
  /// Refuses NaN, infinity, and values whose squares overflow or, if asked, all underflow.
  void (*require_moderate)(const Table& table, bool refuse_tiny);
};

MLOPT_DECLARE_PER_LEVEL(extern const LinearKernels linear_entries)

inline const LinearKernels& linear_kernels() { return MLOPT_DISPATCH(linear_entries); }

}  // namespace mlopt
