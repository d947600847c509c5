// Typed access to the rows of a table.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/lanes.hpp"
#include "core/row.hpp"
#include "core/table.hpp"

MLOPT_KERNELS_BEGIN

/// Reads rows in place where they are contiguous, and otherwise gathers them. A row stays valid
/// until the next is read. `Columns`, if not 0, is the table's, for the compiler to unroll by.
/// `kernels/rows.cpp` compiles the gathering, for float and double and `Columns` up to 4.
template <class Value, Index Columns = 0>
class DenseReader {
 public:
  explicit DenseReader(const Table& table)
      : table_(table),
        values_(static_cast<const Value*>(table.values)),
        contiguous_(table.column_stride == 1 || (table.columns == 1 && !table.encoded())) {}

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

  /// Says that these rows are read next, and whether those after them follow.
  MLOPT_INLINE void expect_run(Index row, Index count, bool in_sequence) {
    if (!contiguous_) gather(row, std::min(count, most), in_sequence);
  }

 private:
  [[nodiscard]] MLOPT_INLINE Index columns() const {
    return Columns > 0 ? Columns : table_.columns;
  }

  [[nodiscard]] MLOPT_INLINE const Value* start(Index row) const {
    return values_ + (table_.stored_row(row) * table_.row_stride);
  }

  /// When rows are read in sequence, takes many at once, so that each cache line is fetched once.
  void gather_from(Index row);

  void gather(Index row, Index count, bool in_sequence);

  /// Gathers whole squares of a column-major table, and returns how many rows they cover.
  Index transpose_from(Index row, Index count, bool in_sequence);

  static constexpr Index most = 64;

  Table table_;
  const Value* values_;
  bool contiguous_;
  Buffer<Value> window_;
  Index first_ = 0;
  Index end_ = 0;
};

template <class Value>
class SparseReader {
 public:
  explicit SparseReader(const Table& table) : table_(table) {}

  /// SciPy lets a matrix hold indices outside its shape, and kernels would follow them.
  MLOPT_INLINE SparseRow<Value> operator[](Index row) const {
    const Index* start = table_.row_starts + table_.stored_row(row);
    const std::int32_t* indices = table_.column_indices;
    if (start[1] > start[0] && (indices[start[0]] < 0 || indices[start[1] - 1] >= table_.columns))
        [[unlikely]]
      reject_indices(table_.name);
    return {static_cast<const Value*>(table_.values) + start[0], indices + start[0],
            start[1] - start[0], table_.columns};
  }

  MLOPT_INLINE void prefetch(Index row) const {
    const Index start = table_.row_starts[table_.stored_row(row)];
    __builtin_prefetch(static_cast<const Value*>(table_.values) + start);
    __builtin_prefetch(table_.column_indices + start);
  }

  void expect_run(Index /*row*/, Index /*count*/, bool /*in_sequence*/) const {}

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

class AnyReader;

/// The operations of `DenseRow` and `SparseRow` on a row of either kind.
struct AnyRow {
  AnyReader& reader;
  Index number;

  [[nodiscard]] double squared_distance(Point point) const;
  double add_to(double* sums, double weight, const double* anchor) const;
  [[nodiscard]] Products products(const double* vector, const double* anchor) const;
};

/// Reads any table, at the cost of a call for each operation. `with_reader` compiles its action
/// four times, which only a loop over most of the rows repays.
class AnyReader {
 public:
  explicit AnyReader(const Table& table);

  AnyRow operator[](Index row) { return {.reader = *this, .number = row}; }
  void prefetch(Index row);

 private:
  friend AnyRow;

  template <class Action>
  MLOPT_INLINE auto with_typed(const Action& action) {
    if (table_.sparse()) return with_sparse_reader(table_, action);
    return table_.single_precision ? action(floats_) : action(doubles_);
  }

  Table table_;
  DenseReader<float> floats_;
  DenseReader<double> doubles_;
};

/// Writes a row out as dense float64.
void copy_row(const Table& table, Index row, double* target);

/// Names the first NaN or infinity in a range of rows. Passes call it when a result looks wrong,
/// so that clean data pays for no check.
[[gnu::cold]] void require_finite(const Table& table, Index first, Index end);

MLOPT_KERNELS_END
