// The least-squares kernels for one level.
#include "linear/kernels.hpp"
#include "linear/kernels/memory_passes.hpp"

MLOPT_KERNELS_BEGIN

namespace {

std::unique_ptr<LinearPasses> local_linear_passes(const Regression& problem) {
  return std::make_unique<MemoryLinearPasses>(problem);
}

void predict(const Table& table, const Matrix& coefficients, const double* intercepts,
             double* output) {
  const Index targets = coefficients.rows();
  parallel_ranges(
      table.rows, targets * (4 + (table.values_per_row() / 2)), [&](Index first, Index end) {
        bool finite = true;
        with_unrolled_reader(table, [&](auto& reader) {
          for (Index row = first; row < end; ++row) {
            const auto values = reader[row];
            for (Index target = 0; target < targets; ++target) {
              const double prediction = values.dot(coefficients[target]) + intercepts[target];
              output[(row * targets) + target] = prediction;
              finite &= std::isfinite(prediction);
            }
          }
        });
        if (finite) return;
        require_finite(table, first, end);
        reject_overflow();
      });
}

void require_moderate(const Table& table) {
  const std::vector<double> largest =
      map_ranges(table.rows, 4 + table.values_per_row(), [&](Index first, Index end) {
        double part = 0;
        with_reader(table, [&](auto& reader) {
          for (Index row = first; row < end; ++row) {
            const double square = reader[row].squared_norm();
            if (std::isnan(square) || square > 1e200) {
              require_finite(table, row, row + 1);
              reject_overflow();
            }
            part = std::max(part, square);
            if (part == 0)
              reader[row].for_each([&](Index, double value) { part = value != 0 ? 1e-300 : part; });
          }
        });
        return part;
      });
  if (const double square = std::ranges::max(largest); square > 0 && square < 1e-160)
    reject_underflow();
}

}  // namespace

const LinearKernels linear_entries{
    .local_passes = local_linear_passes,
    .dot = extended_dot,
    .predict = predict,
    .require_moderate = require_moderate,
};

MLOPT_KERNELS_END
