#include "core/rows.hpp"

#include <algorithm>
#include <cmath>

MLOPT_KERNELS_BEGIN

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
