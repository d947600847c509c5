// Dot products and squared distances between rows and a block of points that lie across the lanes.
//
// A block holds two vectors of points, and is stored column after column.
#pragma once

#include "core/rows.hpp"

MLOPT_KERNELS_BEGIN

template <class Value>
constexpr Index points_in_block = 2 * lanes_of<Value>;

/// As many rows as leave their sums in registers.
template <bool Dot>
constexpr int rows_with_block = Dot ? 6 : 4;

/// For the block's first `Vectors` vectors. `sums` start at zero.
template <bool Dot, class Value, int Rows, int Vectors>
MLOPT_INLINE void add_block_sums(const Value* const* rows, const Value* block, Index columns,
                                 Vector<Value> (&sums)[Rows][Vectors]) {
  for (Index column = 0; column < columns; ++column) {
    MLOPT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      MLOPT_UNROLL
      for (int i = 0; i < Vectors; ++i) {
        const Vector<Value> point =
            load(block + (column * points_in_block<Value>)+(i * lanes_of<Value>));
        const Value value = rows[row][column];
        sums[row][i] += Dot ? value * point : (value - point) * (value - point);
      }
    }
  }
}

/// Adds to `dots`, and returns the row's squared norm.
template <class Value, class Input>
MLOPT_INLINE Value add_block_dots(SparseRow<Input> row, const Value* block,
                                  Vector<Value> (&dots)[2]) {
  Value square = 0;
  row.for_each([&](Index column, Input entry) MLOPT_INLINE_LAMBDA {
    const auto value = static_cast<Value>(entry);
    dots[0] += value * load(block + (column * points_in_block<Value>));
    dots[1] += value * load(block + (column * points_in_block<Value>)+lanes_of<Value>);
    square += value * value;
  });
  return square;
}

MLOPT_KERNELS_END
