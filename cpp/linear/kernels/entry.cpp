// The least-squares kernels for one level.
#include "linear/kernels.hpp"
#include "linear/kernels/leave_one_out.hpp"
#include "linear/kernels/memory_passes.hpp"
#include "linear/kernels/prediction.hpp"
#include "linear/kernels/sparse_products.hpp"
#include "linear/kernels/substitution.hpp"

MLOPT_KERNELS_BEGIN

namespace {

std::unique_ptr<LinearPasses> local_linear_passes(const Regression& problem) {
  return std::make_unique<MemoryLinearPasses>(problem);
}

void require_moderate(const Table& table, bool refuse_tiny) {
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
  if (const double square = std::ranges::max(largest); refuse_tiny && square > 0 && square < 1e-160)
    reject_underflow();
}

}  // namespace

const LinearKernels linear_entries{
    .local_passes = local_linear_passes,
    .dot = extended_dot,
    .add_multiple = add_extended_multiple,
    .solve_panel = solve_panel,
    .largest_whole = largest_whole,
    .predict = predict_linear,
    .normal_product = normal_product,
    .row_products = row_products,
    .leave_one_out = leave_one_out,
    .require_moderate = require_moderate,
};

MLOPT_KERNELS_END
