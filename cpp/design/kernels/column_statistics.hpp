// What solvers choose their units from: the columns' means and variances, and a few of their cells.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/interrupt.hpp"
#include "core/matrix.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"
#include "design/scaling.hpp"

MLOPT_KERNELS_BEGIN

/// Rows 0 to 2: the means, the variances, and the shares of the weight on values other than 0.
class ColumnStatistics {
 public:
  ColumnStatistics(const Table& table, Weights weights)
      : table_(table), weights_(weights), shift_(table.columns) {
    with_reader(table, [&](auto& reader) {
      for (Index row = 0; row < std::min<Index>(table.rows, table.sparse() ? 64 : 1); ++row)
        reader[row].for_each([&](Index column, double value) { shift_[column] = value; });
    });
  }

  [[nodiscard]] Matrix measure() const {
    const Index columns = table_.columns;
    const Index entries = table_.rows * (1 + table_.values_per_row());
    const Index copies = std::clamp<Index>(entries / (64 * columns), 1, 16);
    const Blocks stripes{.total = table_.rows, .size = divide_up(table_.rows, copies)};
    std::vector<Matrix> sums(stripes.count());
    std::vector<double> weights(stripes.count());
    parallel_for(stripes.count(), static_cast<double>(entries), [&](Index stripe, int) {
      sums[stripe] = empty_sums();
      double weight = 0;
      with_reader(table_, [&](auto& reader) {
        for (Index row = stripes.first(stripe); row < stripes.end(stripe); ++row) {
          add(reader[row], weights_[row], sums[stripe]);
          weight += weights_[row];
          if (row % 4096 == 0) check_interrupt();
        }
      });
      weights[stripe] = weight;
    });
    for (Index stripe = 1; stripe < stripes.count(); ++stripe) {
      sums[0].add(sums[stripe]);
      weights[0] += weights[stripe];
    }
    return finish(sums[0], weights[0]);
  }

 private:
  template <class Value>
  MLOPT_INLINE void add(DenseRow<Value> row, double weight, Matrix& sums) const {
    row.fetch_beyond();
    double* const first = sums[0];
    double* const second = sums[1];
    double* const filled = sums[2];
    const double* const shift = shift_.data();
    sum_columns(row.columns, [=](Index column, const auto& read) MLOPT_INLINE_LAMBDA {
      const auto value = read(row.values + column);
      const auto difference = value - read(shift + column);
      const decltype(value) zero{};
      store(first + column, read(first + column) + (weight * difference));
      store(second + column, read(second + column) + (weight * difference * difference));
      store(filled + column, read(filled + column) + (value != 0 ? zero + weight : zero));
      return zero;
    });
  }

  /// Only values other than 0; `finish` adds the rest. A column's shift and sums share a cache
  /// line.
  template <class Value>
  MLOPT_INLINE static void add(SparseRow<Value> row, double weight, Matrix& sums) {
    row.fetch_beyond();
    double* const records = sums[0];
    row.for_each([=](Index column, double value) {
      double* const record = records + (4 * column);
      const double counted = value != 0 ? weight : 0;
      const double difference = value - record[3];
      using Pair = Vector<double, 2>;
      store(record, load<double, 2>(record) + (Pair{1, difference} * (counted * difference)));
      record[2] += counted;
    });
  }

  [[nodiscard]] Matrix empty_sums() const {
    if (!table_.sparse()) return {3, round_up(table_.columns, 8) + 8};
    Matrix records(table_.columns, 4);
    for (Index column = 0; column < table_.columns; ++column) records[column][3] = shift_[column];
    return records;
  }

  [[nodiscard]] Matrix finish(const Matrix& sums, double weight) const {
    Matrix result(3, table_.columns);
    for (Index column = 0; column < table_.columns; ++column) {
      const auto sum = [&](Index kind) {
        return table_.sparse() ? sums[column][kind] : sums[kind][column];
      };
      const double shift = shift_[column];
      const double zeros = table_.sparse() ? std::max(weight - sum(2), 0.0) : 0;
      const double offset = (sum(0) - (zeros * shift)) / weight;
      const double square = (sum(1) + (zeros * shift * shift)) / weight;
      if (!(square + (shift * shift) < 1e290)) {
        require_finite(table_, 0, table_.rows);
        reject_overflow();
      }
      result[0][column] = shift + offset;
      result[1][column] = std::max(square - (offset * offset), 0.0);
      result[2][column] = sum(2) / weight;
    }
    return result;
  }

  const Table& table_;
  Weights weights_;
  /// Any value of the column keeps an offset from swamping its variance.
  std::vector<double> shift_;
};

inline Matrix sampled_columns(const Table& table, const std::vector<Index>& wanted, Index count) {
  Matrix cells(std::ssize(wanted), std::min(count, table.rows));
  std::vector<double*> targets(table.columns);
  for (Index i = 0; i < cells.rows(); ++i) targets[wanted[i]] = cells[i];
  with_reader(table, [&](auto& reader) {
    for (Index i = 0; i < cells.columns(); ++i) {
      reader[sampled_row(i, count, table.rows)].for_each([&](Index column, double value) {
        if (targets[column] != nullptr) targets[column][i] = value;
      });
    }
  });
  return cells;
}

MLOPT_KERNELS_END
