// The least-squares kernels for one level.
#include <bit>

#include "linear/kernels.hpp"
#include "linear/kernels/memory_passes.hpp"
#include "linear/kernels/prediction.hpp"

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

std::vector<double> normal_product(const Table& table, Weights weights, const double* vector,
                                   double offset) {
  const Index entries = table.rows * (1 + table.values_per_row());
  const auto copies = static_cast<Index>(std::bit_floor(
      static_cast<unsigned>(std::clamp<Index>(entries / (24 * table.columns), 2, 16))));
  const Blocks stripes{.total = table.rows, .size = divide_up(table.rows, copies)};
  Matrix sums(stripes.count(), table.columns + 1);
  parallel_for(stripes.count(), 3.0 * static_cast<double>(entries), [&](Index stripe, int) {
    double* const own = sums[stripe];
    with_sparse_reader(table, [&](auto& reader) {
      for (Index row = stripes.first(stripe); row < stripes.end(stripe); ++row) {
        const auto values = reader[row];
        values.fetch_beyond();
        const double value = weights[row] * (values.dot(vector) + offset);
        values.for_each([&](Index column, double entry) { own[column] += value * entry; });
        own[table.columns] += value;
      }
    });
  });
  std::vector<double> total(sums.columns());
  for (Index stripe = 0; stripe < sums.rows(); ++stripe) {
    for (Index i = 0; i < sums.columns(); ++i) total[i] += sums[stripe][i];
  }
  return total;
}

}  // namespace

const LinearKernels linear_entries{
    .local_passes = local_linear_passes,
    .dot = extended_dot,
    .predict = predict_linear,
    .normal_product = normal_product,
    .require_moderate = require_moderate,
};

MLOPT_KERNELS_END
