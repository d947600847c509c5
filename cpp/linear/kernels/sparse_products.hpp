// Products of a sparse table with itself, which never make it dense.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "core/matrix.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

/// Two columns of factors cost hardly more than one.
template <class Value>
MLOPT_INLINE void add_normal_products(SparseRow<Value> row, double weight, const double* factors,
                                      double* sums) {
  using Pair = Vector<double, 2>;
  const auto term = [=](Index entry) MLOPT_INLINE_LAMBDA {
    return double{row.values[entry]} * load<double, 2>(factors + (2 * Index{row.indices[entry]}));
  };
  Pair even = load<double, 2>(factors + (2 * row.columns));
  Pair odd = row.count % 2 != 0 ? term(row.count - 1) : Pair{};
  for (Index entry = 0; entry + 1 < row.count; entry += 2) {
    even += term(entry);
    odd += term(entry + 1);
  }
  const auto add = [=, products = weight * (even + odd)](Index column, double value) {
    store(sums + (2 * column), load<double, 2>(sums + (2 * column)) + (value * products));
  };
  row.for_each(add);
  add(row.columns, 1);
}

inline Matrix normal_product(const Table& table, Weights weights, const Matrix& factors) {
  const Index entries = table.rows * (1 + table.values_per_row());
  const auto copies = static_cast<Index>(std::bit_floor(
      static_cast<unsigned>(std::clamp<Index>(entries / (24 * table.columns), 2, 16))));
  const Blocks stripes{.total = table.rows, .size = divide_up(table.rows, copies)};
  std::vector<Matrix> sums(stripes.count());
  parallel_for(stripes.count(), 3.0 * static_cast<double>(entries), [&](Index stripe, int) {
    sums[stripe] = Matrix(factors.rows(), factors.columns());
    double* const own = sums[stripe][0];
    with_sparse_reader(table, [&](auto& reader) {
      for (Index row = stripes.first(stripe); row < stripes.end(stripe); ++row) {
        const auto values = reader[row];
        values.fetch_beyond();
        if (factors.columns() == 2) {
          add_normal_products(values, weights[row], factors[0], own);
          continue;
        }
        const double value = weights[row] * (values.dot(factors[0]) + factors[table.columns][0]);
        values.for_each([&](Index column, double entry) { own[column] += value * entry; });
        own[table.columns] += value;
      }
    });
  });
  for (Index stripe = 1; stripe < stripes.count(); ++stripe) sums[0].add(sums[stripe]);
  return std::move(sums[0]);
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
