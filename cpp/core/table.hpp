// A read-only view of the user's rows, in the type and layout that they came in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>

namespace mlopt {

/// The type of `std::ssize` and of NumPy's shapes. On macOS, `std::int64_t` is another type.
using Index = std::ptrdiff_t;

/// Dense values of some other type, which are converted as they are read.
struct Encoding {
  /// Writes `count` values that lie `step` bytes apart, in the table's precision.
  void (*decode)(const char* source, Index step, Index count, void* target) = nullptr;
  Index row_bytes = 0;
  Index column_bytes = 0;
};

/// Dense with any strides, or CSR with sorted, distinct columns. Owns nothing.
struct Table {
  const void* values = nullptr;
  bool single_precision = false;
  Index rows = 0;
  Index columns = 0;

  // Dense only, counted in elements. Zero if the values are encoded.
  Index row_stride = 0;
  Index column_stride = 0;
  Encoding encoding{};

  // CSR only.
  const Index* row_starts = nullptr;
  const std::int32_t* column_indices = nullptr;

  /// If set, row i of the view is row `selection[i]` of the storage.
  const Index* selection = nullptr;

  /// The storage is a mapped file, which may exceed memory: no pass may keep a copy of it.
  bool mapped = false;

  /// The argument that it came as, for error messages.
  char name = 'X';

  [[nodiscard]] bool sparse() const { return row_starts != nullptr; }

  [[nodiscard]] bool encoded() const { return encoding.decode != nullptr; }

  /// Writes part of an encoded row.
  void decode(Index row, Index first_column, Index count, void* target) const {
    encoding.decode(static_cast<const char*>(values) + (stored_row(row) * encoding.row_bytes) +
                        (first_column * encoding.column_bytes),
                    encoding.column_bytes, count, target);
  }

  [[nodiscard]] Index stored_row(Index row) const {
    return selection != nullptr ? selection[row] : row;
  }

  /// Mean number of stored values in a row. For a selection of sparse rows it is an estimate.
  [[nodiscard]] Index values_per_row() const {
    if (!sparse() || rows == 0) return columns;
    const Index sampled = rows < 1024 ? rows : 1024;
    Index total = 0;
    for (Index i = 0; i < sampled; ++i) {
      const Index row = stored_row(i * rows / sampled);
      total += row_starts[row + 1] - row_starts[row];
    }
    return total / sampled;
  }

  [[nodiscard]] Index bytes_per_row() const {
    return values_per_row() * ((single_precision ? 4 : 8) + (sparse() ? 4 : 0));
  }

  /// The same storage, seen through other stored-row numbers.
  [[nodiscard]] Table select(const Index* stored_rows, Index count) const {
    Table view = *this;
    view.selection = stored_rows;
    view.rows = count;
    return view;
  }
};

/// One weight per row of a table, or 1 for all of them.
struct Weights {
  const double* values = nullptr;

  double operator[](Index row) const { return values != nullptr ? values[row] : 1.0; }

  [[nodiscard]] double total(Index rows) const {
    return values != nullptr ? std::reduce(values, values + rows) : static_cast<double>(rows);
  }
};

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

}  // namespace mlopt
