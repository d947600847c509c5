// Typed access to the rows of a table, and exact float64 arithmetic on one row.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/errors.hpp"
#include "core/lanes.hpp"
#include "core/table.hpp"

MLOPT_KERNELS_BEGIN

/// Sums `term(column, read)` over the columns, where `read(pointer)` loads float64 values. It is
/// called with vectors, then with scalars for the remainder.
template <class Term>
MLOPT_INLINE double sum_columns(Index columns, const Term& term) {
  constexpr Index width = lanes_of<double>;
  double total = 0;
  Index column = 0;
  if (columns >= width) {
    const auto read = [](const auto* source) { return widen(source); };
    Doubles even{};
    Doubles odd{};
    for (; column + (4 * width) <= columns; column += 4 * width) {
      even += term(column, read) + term(column + width, read);
      odd += term(column + (2 * width), read) + term(column + (3 * width), read);
    }
    for (; column + width <= columns; column += width) even += term(column, read);
    total = sum(even + odd);
  }
  const auto read = [](const auto* source) { return static_cast<double>(*source); };
  for (Index left = 0; left < width - 1 && column < columns; ++left) total += term(column++, read);
  return total;
}

/// A point to measure distances from. Only sparse rows need its squared norm.
struct Point {
  const double* values;
  double squared_norm;
};

/// A row's squared length and its dot product with a vector, both taken from an anchor.
struct Products {
  double squared_length;
  double dot;
};

template <class Value>
struct DenseRow {
  const Value* values;
  Index columns;

  [[nodiscard]] MLOPT_INLINE double squared_distance(Point point) const {
    return sum_columns(columns, [&](Index column, const auto& read) {
      const auto difference = read(values + column) - read(point.values + column);
      return difference * difference;
    });
  }

  [[nodiscard]] MLOPT_INLINE double squared_norm() const {
    return sum_columns(columns, [&](Index column, const auto& read) {
      return read(values + column) * read(values + column);
    });
  }

  [[nodiscard]] MLOPT_INLINE double dot(const double* vector) const {
    return sum_columns(columns, [&](Index column, const auto& read) {
      return read(values + column) * read(vector + column);
    });
  }

  /// Adds `weight * (row - anchor)` to `sums`, and returns the squared length of that difference.
  MLOPT_INLINE double add_to(double* sums, double weight, const double* anchor) const {
    return sum_columns(columns, [&](Index column, const auto& read) {
      const auto difference = read(values + column) - read(anchor + column);
      store(sums + column, read(sums + column) + (weight * difference));
      return difference * difference;
    });
  }

  [[nodiscard]] MLOPT_INLINE Products products(const double* vector, const double* anchor) const {
    const double product = sum_columns(columns, [&](Index column, const auto& read) {
      return (read(values + column) - read(anchor + column)) * read(vector + column);
    });
    return {.squared_length = squared_distance({.values = anchor, .squared_norm = 0}),
            .dot = product};
  }

  /// For passes in sequence that do little with each row.
  MLOPT_INLINE void fetch_beyond() const {
    for (Index column = 0; column < columns; column += 64 / sizeof(Value))
      __builtin_prefetch(values + column + (4096 / sizeof(Value)), 0, 2);
  }

  /// Writes `row - anchor`, and starts to fetch what lies some way past the row.
  MLOPT_INLINE void write_difference(double* target, const double* anchor) const {
    constexpr Index width = lanes_of<double>;
    const DenseRow row = *this;  // A local copy, which the stores cannot alias.
    const auto write = [&](Index column) MLOPT_INLINE_LAMBDA {
      store(target + column, widen(row.values + column) - load(anchor + column));
    };
    Index column = 0;
    for (; column + (2 * width) <= row.columns; column += 2 * width) {
      __builtin_prefetch(row.values + column + (8192 / sizeof(Value)), 0, 2);
      write(column);
      write(column + width);
    }
    if (row.columns < width) {
      for (; column < row.columns; ++column) target[column] = row.values[column] - anchor[column];
      return;
    }
    if (column + width < row.columns) write(column);
    write(row.columns - width);
  }

  /// Calls `visit(column, value)` for each stored value.
  template <class Visit>
  MLOPT_INLINE void for_each(const Visit& visit) const {
    for (Index column = 0; column < columns; ++column) visit(column, values[column]);
  }
};

inline double squared_distance(const double* left, const double* right, Index columns) {
  return DenseRow<double>{.values = left, .columns = columns}.squared_distance(
      {.values = right, .squared_norm = 0});
}

inline double squared_norm(const double* values, Index columns) {
  return DenseRow<double>{.values = values, .columns = columns}.squared_norm();
}

/// The same operations at a cost per non-zero. Its anchor is always the origin, since any other
/// would make the difference dense.
template <class Value>
struct SparseRow {
  const Value* values;
  const std::int32_t* indices;
  Index count;
  Index columns;

  [[nodiscard]] double squared_distance(Point point) const {
    double stored = 0;
    double covered = 0;
    for_each([&](Index column, double value) {
      const double coordinate = point.values[column];
      stored += (value - coordinate) * (value - coordinate);
      covered += coordinate * coordinate;
    });
    const double distance = stored + (point.squared_norm - covered);
    if (distance >= 0x1p-8 * point.squared_norm) return distance;
    // The subtraction has cancelled too many digits: add up the other columns directly.
    Index next = 0;
    for_each([&](Index column, double) {
      stored += MLOPT_LEVEL::squared_norm(point.values + next, column - next);
      next = column + 1;
    });
    return stored + MLOPT_LEVEL::squared_norm(point.values + next, columns - next);
  }

  [[nodiscard]] double squared_norm() const {
    return DenseRow<Value>{values, count}.squared_norm();
  }

  double add_to(double* sums, double weight, const double* /*anchor*/) const {
    for_each([&](Index column, double value) { sums[column] += weight * value; });
    return squared_norm();
  }

  [[nodiscard]] double dot(const double* vector) const {
    double totals[4] = {};
    Index entry = 0;
    for (; entry + 4 <= count; entry += 4) {
      MLOPT_UNROLL
      for (Index i = 0; i < 4; ++i) totals[i] += values[entry + i] * vector[indices[entry + i]];
    }
    for (; entry < count; ++entry) totals[0] += values[entry] * vector[indices[entry]];
    return (totals[0] + totals[1]) + (totals[2] + totals[3]);
  }

  [[nodiscard]] Products products(const double* vector, const double* /*anchor*/) const {
    return {.squared_length = squared_norm(), .dot = dot(vector)};
  }

  MLOPT_INLINE void fetch_beyond() const {
    DenseRow<Value>{values, count}.fetch_beyond();
    DenseRow<std::int32_t>{.values = indices, .columns = count}.fetch_beyond();
  }

  /// The one operation whose anchor is not the origin, and whose cost is for each column.
  void write_difference(double* target, const double* anchor) const {
    for (Index column = 0; column < columns; ++column) target[column] = -anchor[column];
    for_each([&](Index column, double value) { target[column] += value; });
  }

  template <class Visit>
  MLOPT_INLINE void for_each(const Visit& visit) const {
    MLOPT_PRAGMA(GCC unroll 4)
    for (Index entry = 0; entry < count; ++entry) visit(indices[entry], values[entry]);
  }
};

/// Reads rows in place where they are contiguous, and otherwise gathers them. A row stays valid
/// until the next is read. `Columns`, if not 0, is the table's, for the compiler to unroll by.
template <class Value, Index Columns = 0>
class DenseReader {
 public:
  explicit DenseReader(const Table& table)
      : table_(table),
        values_(static_cast<const Value*>(table.values)),
        contiguous_(table.column_stride == 1 || table.columns == 1) {}

  MLOPT_INLINE DenseRow<Value> operator[](Index row) {
    if (contiguous_) return {start(row), columns()};
    if (row < first_ || row >= end_) gather_from(row);
    return {window_.data() + ((row - first_) * columns()), columns()};
  }

  MLOPT_INLINE void prefetch(Index row) const {
    const Index step = contiguous_ ? 64 / sizeof(Value) : 1;
    const Value* source = start(row);
    for (Index column = 0; column < std::min(columns(), 16 * step); column += step) {
      __builtin_prefetch(source + (column * table_.column_stride));
    }
  }

  /// Says that these rows, at most 64, are read next and that those after them are not.
  MLOPT_INLINE void expect_run(Index row, Index count) {
    if (!contiguous_) gather(row, count, false);
  }

 private:
  [[nodiscard]] MLOPT_INLINE Index columns() const {
    return Columns > 0 ? Columns : table_.columns;
  }

  [[nodiscard]] MLOPT_INLINE const Value* start(Index row) const {
    return values_ + (table_.stored_row(row) * table_.row_stride);
  }

  /// When rows are read in sequence, takes many at once, so that each cache line is fetched once.
  void gather_from(Index row) {
    const Index wanted = row == end_ ? std::min(4 * (end_ - first_), most) : 1;
    gather(row, std::clamp<Index>(std::min(wanted, 65536 / columns()), 1, table_.rows - row), true);
  }

  [[gnu::noinline]] void gather(Index row, Index count, bool in_sequence) {
    const Index columns = this->columns();
    if (std::ssize(window_) < count * columns) window_.resize(count * columns);
    const Value* starts[most];
    for (Index i = 0; i < count; ++i) starts[i] = start(row + i);
    const Index stride = table_.column_stride;
    const Index transposed = transpose_from(row, count, in_sequence);
    for (Index first = 0; first < columns; first += 8) {
      const Index end = std::min(columns, first + 8);
      for (Index i = transposed; i < count; ++i) {
        Value* target = window_.data() + (i * columns);
        for (Index column = first; column < end; ++column)
          target[column] = starts[i][column * stride];
      }
    }
    first_ = row;
    end_ = row + count;
  }

  /// Gathers whole squares of a column-major table, and returns how many rows they cover.
  Index transpose_from(Index row, Index count, bool in_sequence) {
    constexpr Index side = lanes_of<Value>;
    const Index columns = this->columns();
    if (table_.row_stride != 1 || table_.selection != nullptr || columns < side) return 0;
    const Index whole = count / side * side;
    const Index stride = table_.column_stride;
    const Index ahead = in_sequence ? count : 16 * stride;  // The next rows, or later columns.
    Value* const window = window_.data();
    for (Index next = 0; next < columns; next += side) {
      const Index column = std::min(next, columns - side);  // The last may overlap.
      const Value* const source = values_ + row + (column * stride);
      for (Index i = 0; i < whole; i += side) {
        Vector<Value> square[side];
        MLOPT_UNROLL
        for (Index lane = 0; lane < side; ++lane) {
          square[lane] = load(source + (lane * stride) + i);
          __builtin_prefetch(source + (lane * stride) + i + ahead, 0, 2);
        }
        transpose(square);
        MLOPT_UNROLL
        for (Index lane = 0; lane < side; ++lane)
          store(window + ((i + lane) * columns) + column, square[lane]);
      }
    }
    return whole;
  }

  static constexpr Index most = 64;

  Table table_;
  const Value* values_;
  bool contiguous_;
  std::vector<Value> window_;
  Index first_ = 0;
  Index end_ = 0;
};

template <class Value>
class SparseReader {
 public:
  explicit SparseReader(const Table& table) : table_(table) {}

  MLOPT_INLINE SparseRow<Value> operator[](Index row) const {
    const Index* start = table_.row_starts + table_.stored_row(row);
    return {static_cast<const Value*>(table_.values) + start[0], table_.column_indices + start[0],
            start[1] - start[0], table_.columns};
  }

  MLOPT_INLINE void prefetch(Index row) const {
    __builtin_prefetch((*this)[row].values);
    __builtin_prefetch((*this)[row].indices);
  }

  void expect_run(Index /*row*/, Index /*count*/) const {}

 private:
  Table table_;
};

/// Calls `action(reader)` with whichever of two readers has the table's value type.
template <class ForFloat, class ForDouble, class Action>
auto with_either(const Table& table, const Action& action) {
  if (table.single_precision) {
    ForFloat reader(table);
    return action(reader);
  }
  ForDouble reader(table);
  return action(reader);
}

template <Index Columns = 0, class Action>
auto with_dense_reader(const Table& table, const Action& action) {
  return with_either<DenseReader<float, Columns>, DenseReader<double, Columns>>(table, action);
}

template <class Action>
auto with_sparse_reader(const Table& table, const Action& action) {
  return with_either<SparseReader<float>, SparseReader<double>>(table, action);
}

/// Calls `action(reader)` with the reader for the table's layout and value type.
template <class Action>
auto with_reader(const Table& table, const Action& action) {
  return table.sparse() ? with_sparse_reader(table, action) : with_dense_reader(table, action);
}

/// The same for hot loops, where looping over two to four columns would cost more than the work.
template <class Action>
auto with_unrolled_reader(const Table& table, const Action& action) {
  switch (table.sparse() ? 0 : table.columns) {
    case 2:
      return with_dense_reader<2>(table, action);
    case 3:
      return with_dense_reader<3>(table, action);
    case 4:
      return with_dense_reader<4>(table, action);
    default:
      return with_reader(table, action);
  }
}

/// Writes a row out as dense float64.
inline void copy_row(const Table& table, Index row, double* target) {
  if (table.sparse()) std::fill_n(target, table.columns, 0.0);
  with_reader(table, [&](auto& reader) {
    reader[row].for_each([&](Index column, double value) { target[column] = value; });
  });
}

/// Names the first NaN or infinity in a range of rows. Passes call it when a result looks wrong,
/// so that clean data pays for no check.
inline void require_finite(const Table& table, Index first, Index end) {
  with_reader(table, [&](auto& reader) {
    for (Index row = first; row < end; ++row) {
      reader[row].for_each([&](Index column, double value) {
        if (!std::isfinite(value))
          reject_non_finite(table.name, value, table.stored_row(row), column);
      });
    }
  });
}

MLOPT_KERNELS_END
