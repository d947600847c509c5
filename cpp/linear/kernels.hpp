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
  /// For each feature, the relative rounding of the type that it came in.
  std::vector<double> precisions;
  /// See `Moments`. If empty, the passes choose one.
  std::vector<double> shift;
  /// The rows are part of a larger table, so a column that is tiny here need not be refused.
  bool partial = false;

  /// The same features with some of the targets, and their part of `whole_shift`.
  [[nodiscard]] Regression with_targets(Index first, Index count,
                                        const std::vector<double>& whole_shift) const {
    Regression part = *this;
    const Index size = targets.single_precision ? 4 : 8;
    const Index step =
        targets.encoded() ? targets.encoding.column_bytes : targets.column_stride * size;
    part.targets.values = static_cast<const char*>(targets.values) + (first * step);
    part.targets.columns = count;
    const auto start = whole_shift.begin() + 1 + features.columns;
    part.shift.assign(whole_shift.begin(), start);
    part.shift.insert(part.shift.end(), start + first, start + first + count);
    return part;
  }
};

/// Ridge fits for several penalties, in directions that make all their matrices diagonal.
struct RidgePath {
  /// For each feature and then each target, its mean less its shift.
  std::vector<double> offsets;
  /// Columns by directions.
  Matrix rotation;
  /// Directions by penalties: the diagonal of each inverse matrix.
  Matrix inverses;
  /// Directions by targets, and within each by penalties.
  Matrix coefficients;
  /// What the intercept adds to the leverage of a row of weight 1.
  double constant_leverage = 0;
  /// A leverage that is nearer than this to 1 leaves a row's residual to rounding.
  double least_slack = 0;
};

struct LeaveOneOutSums {
  /// Of the squared residuals, targets by penalties.
  Matrix squares;
  /// For each residual that is left to rounding, and so counts as 0: its row times the number of
  /// penalties, plus its penalty's position.
  std::vector<Index> unresolved;
};

/// The columns of what `solve_panel` takes.
constexpr Index panel_sides = 64;

struct LinearKernels {
  std::unique_ptr<LinearPasses> (*local_passes)(const Regression& problem);
  Extended (*dot)(ExtendedSpan left, ExtendedSpan right, Index count);
  /// Adds `factor` times `values` to the first `count` entries of a row.
  void (*add_multiple)(ExtendedMatrix& matrix, Index row, Extended factor, ExtendedSpan values,
                       Index count);
  /// Replaces each column of `panel` by the solution of U'U x = column.
  void (*solve_panel)(const Matrix& upper, Matrix& panel);
  /// For each column, what `column_precision` takes.
  std::vector<double> (*largest_whole)(const Table& table);
  /// Writes rows by targets. `coefficients` is targets by columns.
  void (*predict)(const Table& table, const Matrix& coefficients, const double* intercepts,
                  double* output);
  /// For sparse X, with a column of ones appended: X' W X times the one or two columns of
  /// `factors`.
  Matrix (*normal_product)(const Table& table, Weights weights, const Matrix& factors);
  /// The rows' Gram matrix. Both tables are sparse and float64.
  Matrix (*row_products)(const Table& table, const Table& transposed);
  /// Unless `output` is null, it gets each row's residuals, times the root of its weight.
  LeaveOneOutSums (*leave_one_out)(const Regression& problem, RidgePath path, double* output);
  /// Refuses NaN, infinity, and values whose squares overflow or, if asked, all underflow.
  void (*require_moderate)(const Table& table, bool refuse_tiny);
};

MLOPT_DECLARE_PER_LEVEL(extern const LinearKernels linear_entries)

inline const LinearKernels& linear_kernels() { return MLOPT_DISPATCH(linear_entries); }

}  // namespace mlopt
