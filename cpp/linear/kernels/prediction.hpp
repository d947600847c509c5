// The values of linear functions on the rows of a table, summed in float64.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "core/matrix.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"
#include "linear/kernels/multiply_into.hpp"

MLOPT_KERNELS_BEGIN

class LinearPrediction {
 public:
  LinearPrediction(const Table& table, const Matrix& coefficients, const double* intercepts,
                   double* output)
      : table_(table),
        coefficients_(coefficients),
        intercepts_(intercepts),
        output_(output),
        targets_(coefficients.rows()) {
    if (targets_ < 3 || table.rows < 8) return;
    transposed_ = Matrix(table.columns, round_up(targets_, width));
    for (Index target = 0; target < targets_; ++target) {
      for (Index i = 0; i < table.columns; ++i) transposed_[i][target] = coefficients[target][i];
    }
  }

  void write(Index first, Index end) const {
    if (transposed_.rows() > 0) {
      across_targets(first, end);
    } else if (!table_.sparse() && table_.row_stride == 1 && table_.selection == nullptr &&
               table_.rows > 8) {
      table_.single_precision ? across_rows<float>(first, end) : across_rows<double>(first, end);
    } else {
      across_columns(first, end);
    }
    // A sum of zeros, unless some value is NaN or infinite.
    const double* values = output_ + (first * targets_);
    if (sum_columns((end - first) * targets_,
                    [&](Index i, const auto& read) { return read(values + i) * 0; }) == 0)
      return;
    require_finite(table_, first, end);
    const auto finite = [](double value) { return std::isfinite(value); };
    if (!std::all_of(coefficients_[0], coefficients_[targets_], finite) ||
        !std::all_of(intercepts_, intercepts_ + targets_, finite))
      throw std::invalid_argument("The model's coefficients and intercepts must be finite.");
    reject_overflow();
  }

 private:
  static constexpr Index width = lanes_of<double>;

  void across_columns(Index first, Index end) const {
    with_unrolled_reader(table_, [&](auto& reader) {
      for (Index row = first; row < end; ++row) {
        const auto values = reader[row];
        values.fetch_beyond();
        for (Index target = 0; target < targets_; ++target)
          output_[(row * targets_) + target] =
              values.dot(coefficients_[target]) + intercepts_[target];
      }
    });
  }

  /// For column-major tables, four columns at a time.
  template <class Value>
  void across_rows(Index first, Index end) const {
    const Index count = end - first;
    const Index stride = table_.column_stride;
    std::vector<double> totals(count);
    for (Index target = 0; target < targets_; ++target) {
      std::ranges::fill(totals, 0.0);
      const Value* source = static_cast<const Value*>(table_.values) + first;
      const double* factors = coefficients_[target];
      Index column = 0;
      for (; column + 4 <= table_.columns; column += 4)
        add_columns<4>(source + (column * stride), stride, factors + column, totals);
      for (; column < table_.columns; ++column)
        add_columns<1>(source + (column * stride), stride, factors + column, totals);
      for (Index i = 0; i < count; ++i)
        output_[((first + i) * targets_) + target] = totals[i] + intercepts_[target];
    }
  }

  template <int Columns, class Value>
  static void add_columns(const Value* source, Index stride, const double* factors,
                          std::vector<double>& totals) {
    double* __restrict const sums = totals.data();
    for (Index i = 0, count = std::ssize(totals); i < count; ++i) {
      double total = sums[i];
      MLOPT_UNROLL
      for (int j = 0; j < Columns; ++j) total += factors[j] * source[(j * stride) + i];
      sums[i] = total;
    }
  }

  void across_targets(Index first, Index end) const {
    constexpr Index together = 24;
    Matrix dense(table_.sparse() ? 0 : together, table_.columns);
    Matrix values(together, transposed_.columns());
    const std::vector<double> origin(dense.rows() > 0 ? table_.columns : 0);
    with_reader(table_, [&](auto& reader) {
      for (Index row = first; row < end; row += together) {
        const Index count = std::min(together, end - row);
        for (Index i = 0; i < count; ++i) {
          if (table_.sparse()) {
            combine(reader[row + i], values[i]);
          } else {
            reader[row + i].write_difference(dense[i], origin.data());
          }
        }
        if (!table_.sparse())
          multiply_into({dense[0], dense.columns()}, count, transposed_, values);
        for (Index i = 0; i < count; ++i) {
          std::transform(values[i], values[i] + targets_, intercepts_,
                         output_ + ((row + i) * targets_), std::plus{});
        }
      }
    });
  }

  template <class Row>
  void combine(const Row& row, double* values) const {
    for (Index target = 0; target < targets_; target += width) {
      Doubles total{};
      row.for_each([&](Index column, double value) MLOPT_INLINE_LAMBDA {
        total = multiply_add(broadcast(value), load(transposed_[column] + target), total);
      });
      store(values + target, total);
    }
  }

  const Table& table_;
  const Matrix& coefficients_;
  const double* intercepts_;
  double* output_;
  Index targets_;
  /// Columns by targets, if there are enough targets and rows to repay it.
  Matrix transposed_;
};

inline void predict_linear(const Table& table, const Matrix& coefficients, const double* intercepts,
                           double* output) {
  const LinearPrediction prediction(table, coefficients, intercepts, output);
  const Index cycles = coefficients.rows() * (4 + (table.values_per_row() / 2));
  // Column-major tables need long runs, and no block may take long.
  const Blocks blocks{.total = table.rows, .size = std::clamp<Index>((1 << 22) / cycles, 24, 1536)};
  parallel_for(blocks.count(), static_cast<double>(table.rows * cycles),
               [&](Index block, int) { prediction.write(blocks.first(block), blocks.end(block)); });
}

MLOPT_KERNELS_END
