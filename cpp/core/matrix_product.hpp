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

namespace product_detail {

template <int Rows, int Vectors, class Value, class Take>
MLOPT_INLINE void multiply_tile(Strided<Value> left, Padded<Value> right, Index depth, Index row,
                                Index column, const Take& take) {
  Vector<Value> sums[Rows][Vectors] = {};
  const Value* factors = left.values + (row * left.row_stride);
  const Value* line = right.values + column;
  for (Index step = 0; step < depth; ++step) {
    Vector<Value> values[Vectors];
    MLOPT_UNROLL
    for (int j = 0; j < Vectors; ++j) values[j] = load(line + (j * lanes_of<Value>));
    MLOPT_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vector<Value> factor = broadcast(factors[i * left.row_stride]);
      MLOPT_UNROLL
      for (int j = 0; j < Vectors; ++j) sums[i][j] = multiply_add(factor, values[j], sums[i][j]);
    }
    factors += left.column_stride;
    line += right.row_stride;
  }
  MLOPT_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MLOPT_UNROLL
    for (int j = 0; j < Vectors; ++j) take(row + i, column + (j * lanes_of<Value>), sums[i][j]);
  }
}

/// Rows from `row` on, in tiles of `Rows` and then of fewer.
template <int Rows, int Vectors, class Value, class Take>
MLOPT_INLINE void multiply_strip(Strided<Value> left, Padded<Value> right, ProductShape shape,
                                 Index row, Index column, const Take& take) {
  for (; row + Rows <= shape.rows; row += Rows)
    multiply_tile<Rows, Vectors>(left, right, shape.depth, row, column, take);
  if constexpr (Rows > 1)
    multiply_strip<(Rows > 4 ? 4 : 1), Vectors>(left, right, shape, row, column, take);
}

}  // namespace product_detail

/// Calls `take(row, column, vector)` with each vector of the product, the last one padded. Each
/// `Take` compiles every tile again, so prefer the functions below.
template <class Value, class Take>
[[gnu::noinline]] void multiply(Strided<Value> left, Padded<Value> right, ProductShape shape,
                                const Take take) {
  using namespace product_detail;
  constexpr Index width = lanes_of<Value>;
  Index column = 0;
  // Enough sums must be in flight to hide the latency of each.
  for (; shape.rows < 4 && column + (7 * width) < shape.columns; column += 8 * width)
    multiply_strip<1, 8>(left, right, shape, 0, column, take);
  if constexpr (vector_registers == 32) {
    // Four vectors go better as two and two than as three and one.
    for (; column + (2 * width) < shape.columns && divide_up(shape.columns - column, width) != 4;
         column += 3 * width)
      multiply_strip<8, 3>(left, right, shape, 0, column, take);
  }
  for (; column + width < shape.columns; column += 2 * width)
    multiply_strip<6, 2>(left, right, shape, 0, column, take);
  if (column < shape.columns) multiply_strip<8, 1>(left, right, shape, 0, column, take);
}

/// Writes the product, with entries below `floor` raised to it. For float and double.
template <class Value>
void write_product(Strided<Value> left, Padded<Value> right, ProductShape shape,
                   PaddedResult<Value> result,
                   Value floor = -std::numeric_limits<Value>::infinity());

/// Adds `factor` times the product of the transpose of `left` with `right`.
void add_transposed_product(Padded<double> left, Padded<double> right, ProductShape shape,
                            PaddedResult<double> result, double factor = 1);

MLOPT_KERNELS_END
