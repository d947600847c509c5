#include "core/rows.hpp"

#include <algorithm>
#include <cmath>

MLOPT_KERNELS_BEGIN

template <class Value, Index Columns>
[[gnu::noinline]] void DenseReader<Value, Columns>::gather_from(Index row) {
  const Index wanted = row == end_ ? std::min(4 * (end_ - first_), most) : 1;
  gather(row, std::clamp<Index>(std::min(wanted, 65536 / columns()), 1, table_.rows - row), true);
}

template <class Value, Index Columns>
[[gnu::noinline]] void DenseReader<Value, Columns>::gather(Index row, Index count,
                                                           bool in_sequence) {
  const Index columns = this->columns();
  window_.reserve(count * columns);
  first_ = row;
  end_ = row + count;
  Value* const window = window_.data();
  if (table_.encoded()) {
    for (Index i = 0; i < count; ++i) table_.decode(row + i, 0, columns, window + (i * columns));
    return;
  }
  const Index stride = table_.column_stride;
  const Index transposed = transpose_from(row, count, in_sequence);
  for (Index first = 0; first < columns; first += 8) {
    const Index end = std::min(columns, first + 8);
    for (Index i = transposed; i < count; ++i) {
      const Value* const source = start(row + i);
      Value* const target = window + (i * columns);
      for (Index column = first; column < end; ++column) target[column] = source[column * stride];
    }
  }
}

template <class Value, Index Columns>
Index DenseReader<Value, Columns>::transpose_from(Index row, Index count, bool in_sequence) {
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

template class DenseReader<float, 0>;
template class DenseReader<float, 1>;
template class DenseReader<float, 2>;
template class DenseReader<float, 3>;
template class DenseReader<float, 4>;
template class DenseReader<double, 0>;
template class DenseReader<double, 1>;
template class DenseReader<double, 2>;
template class DenseReader<double, 3>;
template class DenseReader<double, 4>;

double AnyRow::squared_distance(Point point) const {
  return reader.with_typed(
      [&](auto& typed) MLOPT_INLINE_LAMBDA { return typed[number].squared_distance(point); });
}

double AnyRow::add_to(double* sums, double weight, const double* anchor) const {
  return reader.with_typed(
      [&](auto& typed) MLOPT_INLINE_LAMBDA { return typed[number].add_to(sums, weight, anchor); });
}

Products AnyRow::products(const double* vector, const double* anchor) const {
  return reader.with_typed(
      [&](auto& typed) MLOPT_INLINE_LAMBDA { return typed[number].products(vector, anchor); });
}

AnyReader::AnyReader(const Table& table) : table_(table), floats_(table), doubles_(table) {}

void AnyReader::prefetch(Index row) {
  with_typed([&](auto& reader) MLOPT_INLINE_LAMBDA { reader.prefetch(row); });
}

void copy_row(const Table& table, Index row, double* target) {
  if (table.sparse()) std::fill_n(target, table.columns, 0.0);
  with_reader(table, [&](auto& reader) {
    reader[row].for_each([&](Index column, double value) { target[column] = value; });
  });
}

void require_finite(const Table& table, Index first, Index end) {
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
