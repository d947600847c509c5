// Products of a sparse table with itself, which never make it dense.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "core/matrix.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

inline std::vector<double> normal_product(const Table& table, Weights weights, const double* vector,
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

inline Matrix row_products(const Table& table, const Table& transposed) {
  Matrix products(table.rows, table.rows);
  const Index cycles = table.values_per_row() * (8 + transposed.values_per_row());
  parallel_ranges(table.rows, 4 * cycles, [&](Index first, Index end) {
    const SparseReader<double> rows(table);
    const SparseReader<double> columns(transposed);
    for (Index row = first; row < end; ++row) {
      rows[row].for_each([&, sums = products[row]](Index column, double value) {
        columns[column].for_each([=](Index other, double entry) { sums[other] += value * entry; });
      });
    }
  });
  return products;
}

MLOPT_KERNELS_END
