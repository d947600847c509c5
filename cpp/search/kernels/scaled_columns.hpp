// The table as float32 columns, each centred on its median and robustly scaled.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "core/interrupt.hpp"
#include "core/threads.hpp"
#include "core/vectors.hpp"
#include "search/kernels/weighted_median.hpp"

MLOPT_KERNELS_BEGIN

/// A column that mostly equals its median lists only its other entries. That depends on the values
/// alone, so dense and sparse copies of a table give the same bits.
struct ScaledColumn {
  bool listed = false;
  /// Empty for a column that is not listed and is read from the table on each use.
  std::vector<float, PageAllocator<float>> values;
  std::vector<std::int32_t> rows;
};

class ScaledColumns {
 public:
  /// `row_bytes` is what the caller will hold for each row. With that, a large table's columns
  /// take no more memory than the table does.
  ScaledColumns(const Table& table, Weights weights, Index row_bytes)
      : table_(table),
        weights_(weights),
        total_weight_(weights.total(table.rows)),
        columns_(table.columns),
        centres_(table.columns),
        scales_(table.columns) {
    if (table.rows > std::numeric_limits<std::int32_t>::max() - 64)
      throw std::invalid_argument("X must have fewer than 2**31 - 64 rows.");
    const Index bytes = table.bytes_per_row();
    const bool large = table.rows * bytes > (Index{32} << 20) && !table.sparse();
    const Index scratch_bytes = weights.values == nullptr ? 20 : 36;
    const Index tasks = std::min<Index>(
        large ? std::min<Index>(thread_count(), 2 + (bytes / 256)) : 16, table.columns);
    const Index room = table.mapped ? 0 : (bytes - std::max(row_bytes, tasks * scratch_bytes)) / 4;
    copied_ = large ? room : table.columns;

    const Transposed entries = table.sparse() ? transposed() : Transposed{};
    const Blocks groups{.total = table.columns, .size = divide_up(table.columns, tasks)};
    parallel_for(groups.count(), 20.0 * static_cast<double>(table.rows * table.values_per_row()),
                 [&](Index group, int) {
                   Scratch scratch(table.rows, weights.values != nullptr);
                   for (Index column = groups.first(group); column < groups.end(group); ++column) {
                     build(column, entries, scratch);
                     if (table.rows > 10'000 || column % 64 == 0) check_interrupt();
                   }
                 });
  }

  [[nodiscard]] Index size() const { return table_.columns; }
  [[nodiscard]] const ScaledColumn& operator[](Index column) const { return columns_[column]; }
  [[nodiscard]] const Values& centres() const { return centres_; }
  [[nodiscard]] const Values& scales() const { return scales_; }
  [[nodiscard]] double total_weight() const { return total_weight_; }

  /// Some rows of a column that is not listed, with zeros past the table's end.
  const float* span(Index column, Index first, Index count, float* scratch) const {
    if (!columns_[column].values.empty()) return columns_[column].values.data() + first;
    const Index present = std::min(count, table_.rows - first);
    const double centre = centres_[column];
    const double factor = 1 / scales_[column];
    read_column(column, first, present,
                [&](Index i, double value) { scratch[i] = narrowed((value - centre) * factor); });
    std::fill(scratch + present, scratch + count, 0.0F);
    return scratch;
  }

 private:
  struct Transposed {
    std::vector<Index> starts;
    Buffer<std::int32_t> rows;
    Buffer<double> values;
  };

  /// The entries of one column that differ from its centre.
  struct Scratch {
    Scratch(Index size, bool weighted) : values(size), rows(size), weights(weighted ? size : 0) {}

    Buffer<double> values;
    Buffer<std::int32_t> rows;
    Buffer<double> weights;
    Index count = 0;
    WeightedMedian median;
  };

  /// Far enough out to count as infinite, and near enough for float32 to hold sums of squares.
  static float narrowed(double value) { return static_cast<float>(std::clamp(value, -1e12, 1e12)); }

  template <class Visit>
  MLOPT_INLINE void read_column(Index column, Index first, Index count, const Visit& visit) const {
    const auto read = [&, table = table_](const auto* values) MLOPT_INLINE_LAMBDA {
      if (table.encoded()) {
        std::remove_cvref_t<decltype(*values)> value{};
        for (Index i = 0; i < count; ++i) {
          table.decode(first + i, column, 1, &value);
          visit(i, value);
        }
        return;
      }
      values += column * table.column_stride;
      for (Index i = 0; i < count; ++i) {
        const auto* source = values + (table.stored_row(first + i) * table.row_stride);
        __builtin_prefetch(source + (32 * table.row_stride));
        visit(i, *source);
      }
    };
    if (table_.single_precision) {
      read(static_cast<const float*>(table_.values));
    } else {
      read(static_cast<const double*>(table_.values));
    }
  }

  [[nodiscard]] Transposed transposed() const {
    Transposed result;
    result.starts.resize(table_.columns + 2);
    with_sparse_reader(table_, [&](auto& reader) {
      for (Index row = 0; row < table_.rows; ++row)
        reader[row].for_each([&](Index column, double) { ++result.starts[column + 2]; });
      std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
      result.rows.reserve(result.starts.back());
      result.values.reserve(result.starts.back());
      for (Index row = 0; row < table_.rows; ++row) {
        reader[row].for_each([&](Index column, double value) {
          const Index place = result.starts[column + 1]++;
          result.rows[place] = static_cast<std::int32_t>(row);
          result.values[place] = value;
        });
        if (row % 1024 == 0) check_interrupt();
      }
    });
    return result;
  }

  void build(Index column, const Transposed& entries, Scratch& scratch) {
    find_deviations(column, entries, scratch);
    const double scale = scales_[column] = robust_scale(scratch);
    if (scale < 1e-150) reject_underflow();
    const double factor = 1 / scale;
    ScaledColumn& result = columns_[column];
    result.listed = 8 * scratch.count < table_.rows;
    if (result.listed) {
      result.rows.assign(scratch.rows.data(), scratch.rows.data() + scratch.count);
      result.values.resize(scratch.count);
      for (Index i = 0; i < scratch.count; ++i)
        result.values[i] = narrowed(scratch.values[i] * factor);
    } else if (column < copied_) {
      result.values.resize(round_up(table_.rows, lanes));
      for (Index i = 0; i < scratch.count; ++i)
        result.values[scratch.rows[i]] = narrowed(scratch.values[i] * factor);
    }
  }

  void find_deviations(Index column, const Transposed& entries, Scratch& scratch) {
    double* const values = scratch.values.data();
    Index count = table_.rows;
    const std::int32_t* rows = nullptr;
    if (table_.sparse()) {
      const Index first = entries.starts[column];
      const Index stored = entries.starts[column + 1] - first;
      double weight = 0;
      for (Index i = first; i < first + stored; ++i) weight += weights_[entries.rows[i]];
      if (weight < 0.4 * total_weight_) {  // The median is then 0.
        count = stored;
        rows = entries.rows.data() + first;
        std::copy_n(entries.values.data() + first, stored, values);
      } else {
        std::fill_n(values, count, 0.0);
        for (Index i = first; i < first + stored; ++i) values[entries.rows[i]] = entries.values[i];
      }
    } else {
      read_column(column, 0, count, [&](Index i, double value) { values[i] = value; });
    }
    if (!std::isfinite(squared_norm(values, count))) {
      require_finite(table_, 0, table_.rows);
      reject_overflow();
    }
    const double centre = rows != nullptr ? 0 : scratch.median(values, weights_.values, count);
    centres_[column] = centre;
    Index kept = 0;
    for (Index i = 0; i < count; ++i) {
      const double deviation = values[i] - centre;
      values[kept] = deviation;
      scratch.rows[kept] = rows != nullptr ? rows[i] : static_cast<std::int32_t>(i);
      kept += static_cast<Index>(deviation != 0);
    }
    scratch.count = kept;
    for (Index i = 0; i < kept && weights_.values != nullptr; ++i)
      scratch.weights[i] = weights_[scratch.rows[i]];
  }

  /// The root mean square of the deviations, each limited to three times their median size. The
  /// share of rows that deviate counts by its fourth root, so that rare dummies stay small.
  [[nodiscard]] double robust_scale(Scratch& scratch) const {
    if (scratch.count == 0) return 1;
    const double* values = scratch.values.data();
    const double* weights = scratch.weights.data();
    const double typical = scratch.median.of_sizes(values, weights, scratch.count);
    constexpr double limit = 3 * 3;
    const double weight = Weights{weights}.total(scratch.count);
    const double factor = 1 / std::max(typical, 1e-300);
    const double squares = sum_columns(scratch.count, [&](Index i, const auto& read) {
      const auto size = read(values + i) * factor;
      const auto square = min(size * size, limit - decltype(size){});
      return weights == nullptr ? square : square * read(weights + i);
    });
    return typical * std::sqrt(squares / weight) * std::pow(weight / total_weight_, 0.25);
  }

  Table table_;
  Weights weights_;
  double total_weight_;
  /// Columns from this one on stay in the table, unless they are listed.
  Index copied_ = 0;
  std::vector<ScaledColumn> columns_;
  Values centres_;
  Values scales_;
};

MLOPT_KERNELS_END
