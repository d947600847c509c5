// Some rows of a regression as columns of shifted float64 variables: 1, the features, the targets.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/lanes.hpp"
#include "core/read_ahead.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"
#include "linear/kernels.hpp"
#include "linear/kernels/products.hpp"

MLOPT_KERNELS_BEGIN

/// Kernels take this many columns at a time, so a tile has zero columns to fill the last set.
constexpr Index columns_at_once = 3;

/// Some rows and columns of a dense table, on their way to shifted float64 columns.
struct Band {
  const Table& table;
  Index first_column;
  Index end_column;
  Index first_row;
  Index rows;
  /// Both of these are indexed by the table's own column numbers.
  const double* shift;
  double* target;
  Index stride;

  template <class Value>
  void copy() const {
    const bool by_column = table.selection == nullptr && table.row_stride == 1;
    const bool by_row = table.column_stride == 1 && end_column - first_column >= double_lanes;
    const Index whole = by_column || by_row ? rows / double_lanes * double_lanes : 0;
    if (by_column) {
      copy_columns<Value>(whole);
    } else if (by_row) {
      transpose_rows<Value>(whole);
    }
    for (Index column = first_column; column < end_column; ++column) {
      for (Index row = whole; row < rows; ++row) {
        target[(column * stride) + row] =
            start<Value>(row)[column * table.column_stride] - shift[column];
      }
    }
  }

 private:
  template <class Value>
  [[nodiscard]] MLOPT_INLINE const Value* start(Index row) const {
    return static_cast<const Value*>(table.values) +
           (table.stored_row(first_row + row) * table.row_stride);
  }

  template <class Value>
  void copy_columns(Index count) const {
    for (Index column = first_column; column < end_column; ++column) {
      const Value* source = start<Value>(0) + (column * table.column_stride);
      double* const values = target + (column * stride);
      const double by = shift[column];
      for (Index row = 0; row < count; row += double_lanes) {
        store(values + row, widen(source + row) - by);
      }
    }
  }

  template <class Value>
  void transpose_rows(Index count) const {
    const Band band = *this;  // A local copy, which the stores cannot alias.
    for (Index row = 0; row < count; row += double_lanes) {
      const Value* sources[double_lanes];
      // Vectorised, this would be a masked load through a null selection, which is very slow.
      MLOPT_UNROLL
      for (Index lane = 0; lane < double_lanes; ++lane)
        sources[lane] = band.start<Value>(row + lane);
      for (Index next = band.first_column; next < band.end_column; next += double_lanes) {
        const Index column =
            std::min(next, band.end_column - double_lanes);  // The last may overlap.
        Doubles square[double_lanes];
        MLOPT_UNROLL
        for (Index lane = 0; lane < double_lanes; ++lane) {
          square[lane] = widen(sources[lane] + column) - load(band.shift + column);
        }
        transpose(square);
        MLOPT_UNROLL
        for (Index lane = 0; lane < double_lanes; ++lane)
          store(band.target + ((column + lane) * band.stride) + row, square[lane]);
      }
    }
  }
};

class VariableTile {
 public:
  /// With `extended`, it also keeps what rounding takes from each difference and product.
  VariableTile(const Regression& problem, const std::vector<double>& shift, Index most_rows,
               bool extended)
      : problem_(problem),
        shift_(shift),
        zeros_(extended ? shift.size() : 0),
        extended_(extended),
        norms_(extended ? shift.size() + columns_at_once : 0),
        // The extra cache line keeps columns from sharing cache sets.
        values_(std::ssize(shift) + columns_at_once - 1, round_up(most_rows, 16) + 8) {
    if (extended) lows_ = values_;
    if (problem.weights.values == nullptr) return;
    weighted_ = values_;
    weighted_lows_ = lows_;
  }

  [[nodiscard]] Index stride() const { return values_.columns(); }
  /// The rows last loaded, with zero rows up to a pair of vectors.
  [[nodiscard]] Index padded_rows() const { return padded_rows_; }

  [[nodiscard]] const double* column(Index variable) const { return values_[variable]; }
  [[nodiscard]] const double* weighted(Index variable) const {
    return problem_.weights.values != nullptr ? weighted_[variable] : values_[variable];
  }
  /// From a variable on. Their norms are weighted.
  [[nodiscard]] ExtendedColumns exact_columns(Index variable) const {
    return {.first = {.high = values_[variable], .low = lows_[variable]},
            .norms = &norms_[variable]};
  }
  [[nodiscard]] ExtendedColumns exact_weighted(Index variable) const {
    if (problem_.weights.values == nullptr) return exact_columns(variable);
    return {.first = {.high = weighted_[variable], .low = weighted_lows_[variable]},
            .norms = &norms_[variable]};
  }
  /// Whether a difference or a product was rounded, in the set of columns from a variable on.
  [[nodiscard]] bool has_lows(Index variable) const {
    return std::any_of(&norms_[variable], &norms_[variable + columns_at_once],
                       [](const Norms& one) { return one.has_lows; });
  }

  void plan_next(ReadAhead& ahead) const {
    ahead.clear();
    ahead.add_rows(problem_.features, next_row_, padded_rows_);
    ahead.add_rows(problem_.targets, next_row_, padded_rows_);
  }

  void load_rows(Index first, Index count) {
    padded_rows_ = round_up(count, 2 * double_lanes);
    next_row_ = first + count;
    std::fill_n(values_[0], count, 1.0);
    copy(problem_.features, 1, first, count);
    finish(0, 1 + problem_.features.columns, first, count);
    load_targets(first, count);
  }

  /// Replaces the targets alone, in the rows last loaded. The problem may now have fewer of them.
  void load_targets(Index first, Index count) {
    copy(problem_.targets, 1 + problem_.features.columns, first, count);
    finish(1 + problem_.features.columns, std::ssize(shift_), first, count);
  }

 private:
  void finish(Index first_variable, Index end_variable, Index first, Index count) {
    for (Index variable = first_variable; variable < end_variable; ++variable) {
      if (extended_) shift_exactly(variable, count);
      std::fill(values_[variable] + count, values_[variable] + padded_rows_, 0.0);
      if (problem_.weights.values != nullptr)
        weigh(variable, problem_.weights.values + first, count);
      if (extended_) measure(variable);
    }
  }

  /// Subtracts the shift too, unless that has to be exact.
  void copy(const Table& table, Index first_variable, Index first, Index count) {
    const auto shift = [&](Index column) {
      return extended_ ? 0 : shift_[first_variable + column];
    };
    if (table.sparse() || table.encoded()) {
      for (Index column = 0; column < table.columns; ++column)
        std::fill_n(values_[first_variable + column], count, -shift(column));
      with_reader(table, [&](auto& reader) {
        for (Index row = 0; row < count; ++row) {
          reader[first + row].for_each(
              [&](Index column, double value) { values_[first_variable + column][row] += value; });
        }
      });
      return;
    }
    const auto copy_band = [&](Index first_column, Index end_column) {
      const Band band{.table = table,
                      .first_column = first_column,
                      .end_column = end_column,
                      .first_row = first,
                      .rows = count,
                      .shift = extended_ ? zeros_.data() : shift_.data() + first_variable,
                      .target = values_[first_variable],
                      .stride = stride()};
      table.single_precision ? band.copy<float>() : band.copy<double>();
    };
    const Blocks bands{.total = table.columns, .size = 64};
    if (bands.count() == 1) {
      copy_band(0, table.columns);
      return;
    }
    parallel_for(bands.count(), static_cast<double>(count * table.columns),
                 [&](Index band, int) { copy_band(bands.first(band), bands.end(band)); });
  }

  void shift_exactly(Index variable, Index count) {
    double* const high = values_[variable];
    double* const low = lows_[variable];
    const double shift = shift_[variable];
    if (shift == 0) {
      if (norms_[variable].has_lows) std::fill_n(low, stride(), 0.0);  // Another target's.
      return;
    }
    for (Index row = 0; row < count; ++row) {
      const Extended difference = two_sum(high[row], -shift);
      high[row] = difference.high;
      low[row] = difference.low;
    }
    std::fill(low + count, low + padded_rows_, 0.0);
  }

  void measure(Index variable) {
    Doubles squares{};
    Ints lows{};
    for (Index row = 0; row < padded_rows_; row += double_lanes) {
      squares = multiply_add(load(weighted(variable) + row), load(column(variable) + row), squares);
      lows |= same_bits<Ints>(load(lows_[variable] + row) != 0);
    }
    store(norms_[variable].lanes, sqrt(squares));
    norms_[variable].whole = std::sqrt(sum(squares));
    norms_[variable].has_lows = problem_.weights.values != nullptr || lane_bits(lows) != 0;
  }

  void weigh(Index variable, const double* weights, Index count) {
    const double* const values = values_[variable];
    double* const high = weighted_[variable];
    for (Index row = 0; row < count; ++row) high[row] = weights[row] * values[row];
    if (!extended_) return;
    for (Index row = 0; row < count; ++row) {
      weighted_lows_[variable][row] = __builtin_fma(weights[row], values[row], -high[row]) +
                                      (weights[row] * lows_[variable][row]);
    }
  }

  const Regression& problem_;
  const std::vector<double>& shift_;
  std::vector<double> zeros_;
  bool extended_;
  std::vector<Norms> norms_;
  Matrix values_;
  Matrix lows_;
  /// Past the rows last loaded these hold old values, which meet only the zeros of `values_`.
  Matrix weighted_;
  Matrix weighted_lows_;
  Index padded_rows_ = 0;
  Index next_row_ = 0;
};

MLOPT_KERNELS_END
