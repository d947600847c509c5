// A register-tiled matrix product, for operands that are already in cache.
#pragma once

#include <limits>

#include "core/simd.hpp"

MLOPT_KERNELS_BEGIN

/// The left operand. Its entries are broadcast, so it may have any layout.
template <class Value>
struct Strided {
  Strided(const Value* start, Index between_rows, Index between_columns = 1)
      : values(start), row_stride(between_rows), column_stride(between_columns) {}

  const Value* values;
  Index row_stride;
  Index column_stride;
};

/// The right operand: row-major, with rows that can be read up to a whole number of vectors.
template <class Value>
struct Padded {
  Padded(const Value* start, Index between_rows) : values(start), row_stride(between_rows) {}

  const Value* values;
  Index row_stride;
};

/// The result: row-major, with rows that can be written up to a whole number of vectors.
template <class Value>
struct PaddedResult {
  PaddedResult(Value* start, Index between_rows) : values(start), row_stride(between_rows) {}

  Value* values;
  Index row_stride;
};

struct ProductShape {
  Index rows;
  Index depth;
  Index columns;
};

/// Writes the product, with entries below `floor` raised to it. For float and double.
template <class Value>
void write_product(Strided<Value> left, Padded<Value> right, ProductShape shape,
                   PaddedResult<Value> result,
                   Value floor = -std::numeric_limits<Value>::infinity());

/// Adds `factor` times the product of the transpose of `left` with `right`.
void add_transposed_product(Padded<double> left, Padded<double> right, ProductShape shape,
                            PaddedResult<double> result, double factor = 1);

MLOPT_KERNELS_END
