#include "core/matrix_product.hpp"

MLOPT_KERNELS_BEGIN

namespace {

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

/// Calls `take(row, column, vector)` with each vector of the product, the last one padded.
template <class Value, class Take>
[[gnu::noinline]] void multiply(Strided<Value> left, Padded<Value> right, ProductShape shape,
                                const Take take) {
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

}  // namespace

template <class Value>
void write_product(Strided<Value> left, Padded<Value> right, ProductShape shape,
                   PaddedResult<Value> result, Value floor) {
  multiply(left, right, shape,
           [result, floors = broadcast(floor)](Index row, Index column, Vector<Value> sums)
               MLOPT_INLINE_LAMBDA {
                 store(result.values + (row * result.row_stride) + column, max(floors, sums));
               });
}

template void write_product(Strided<float>, Padded<float>, ProductShape, PaddedResult<float>,
                            float);
template void write_product(Strided<double>, Padded<double>, ProductShape, PaddedResult<double>,
                            double);

void add_transposed_product(Padded<double> left, Padded<double> right, ProductShape shape,
                            PaddedResult<double> result, double factor) {
  multiply<double>({left.values, 1, left.row_stride}, right, shape,
                   [=](Index row, Index column, Doubles sums) MLOPT_INLINE_LAMBDA {
                     double* const target = result.values + (row * result.row_stride) + column;
                     store(target, load(target) + (factor * sums));
                   });
}

MLOPT_KERNELS_END
