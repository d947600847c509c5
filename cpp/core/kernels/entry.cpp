// The shared kernels for one level: a blocked Cholesky factorisation, and its substitutions.
#include <algorithm>
#include <cmath>
#include <vector>

#include "core/interrupt.hpp"
#include "core/kernels.hpp"
#include "core/matrix_product.hpp"
#include "core/row.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

namespace {

constexpr Index panel_rows = 24;

MLOPT_INLINE void subtract(double* target, double factor, const double* source, Index count) {
  for (Index i = 0; i < count; ++i) target[i] -= factor * source[i];
}

/// Takes the rows above a panel out of it. What lands below the diagonal is never read.
void reduce_panel(Matrix& upper, Index top, Index height) {
  const Index stride = upper.columns();
  const Blocks strips{.total = upper.rows() - top, .size = 48};
  parallel_for(
      strips.count(), static_cast<double>(top * height * strips.total) / 8, [&](Index strip, int) {
        const Index left = top + strips.first(strip);
        add_transposed_product({upper[0] + top, stride}, {upper[0] + left, stride},
                               {.rows = height, .depth = top, .columns = strips.length(strip)},
                               {upper[top] + left, stride}, -1);
      });
}

bool factorise(Matrix& upper) {
  const Index size = upper.rows();
  std::vector<double> diagonal(size);
  for (Index i = 0; i < size; ++i) diagonal[i] = upper[i][i];
  bool all_sound = true;
  for (Index top = 0; top < size; top += panel_rows) {
    const Index end = std::min(top + panel_rows, size);
    if (top > 0) reduce_panel(upper, top, end - top);
    for (Index i = top; i < end; ++i) {
      double* const row = upper[i];
      for (Index j = top; j < i; ++j) subtract(row + i, upper[j][i], upper[j] + i, size - i);
      const bool sound = row[i] > 1e-15 * diagonal[i];
      all_sound = all_sound && sound;
      row[i] = std::sqrt(sound ? row[i] : diagonal[i]);
      const double reciprocal = 1 / row[i];
      for (Index j = i + 1; j < size; ++j) row[j] *= reciprocal;
    }
    if (size > 256) check_interrupt();
  }
  return all_sound;
}

void substitute_forward(const Matrix& upper, double* values) {
  for (Index i = 0; i < upper.rows(); ++i) {
    values[i] /= upper[i][i];
    subtract(values + i + 1, values[i], upper[i] + i + 1, upper.rows() - i - 1);
  }
}

void substitute_back(const Matrix& upper, double* values) {
  for (Index i = upper.rows() - 1; i >= 0; --i) {
    const DenseRow<double> rest{.values = upper[i] + i + 1, .columns = upper.rows() - i - 1};
    values[i] = (values[i] - rest.dot(values + i + 1)) / upper[i][i];
  }
}

}  // namespace

const CoreKernels core_entries{
    .factorise = factorise,
    .substitute_forward = substitute_forward,
    .substitute_back = substitute_back,
};

MLOPT_KERNELS_END
