// Float64 arithmetic on one dense or sparse row.
#pragma once

#include <cstdint>

#include "core/simd.hpp"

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
  static constexpr bool sparse = false;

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

/// Adds to `total` the squares of a point's coordinates outside `count` sorted columns.
[[gnu::noinline]] inline double add_other_columns(double total, const double* point,
                                                  const std::int32_t* indices, Index count,
                                                  Index columns) {
  Index next = 0;
  for (Index entry = 0; entry <= count; ++entry) {
    const Index column = entry < count ? indices[entry] : columns;
    total += squared_norm(point + next, column - next);
    next = column + 1;
  }
  return total;
}

/// The same operations at a cost per non-zero. Its anchor is always the origin, since any other
/// would make the difference dense.
template <class Value>
struct SparseRow {
  static constexpr bool sparse = true;

  const Value* values;
  const std::int32_t* indices;
  Index count;
  Index columns;

  [[nodiscard]] MLOPT_INLINE double squared_distance(Point point) const {
    double stored = 0;
    double covered = 0;
    for_each([&](Index column, double value) {
      const double coordinate = point.values[column];
      stored += (value - coordinate) * (value - coordinate);
      covered += coordinate * coordinate;
    });
    const double distance = stored + (point.squared_norm - covered);
    if (distance >= 0x1p-8 * point.squared_norm) return distance;
    // The subtraction has cancelled too many digits.
    return add_other_columns(stored, point.values, indices, count, columns);
  }

  [[nodiscard]] double squared_norm() const {
    return DenseRow<Value>{values, count}.squared_norm();
  }

  double add_to(double* sums, double weight, const double* /*anchor*/) const {
    for_each([&](Index column, double value) { sums[column] += weight * value; });
    return squared_norm();
  }

  [[nodiscard]] MLOPT_INLINE double dot(const double* vector) const {
    if (count < lanes_of<double>) {
      double total = 0;
      for (Index entry = 0; entry < count; ++entry) total += values[entry] * vector[indices[entry]];
      return total;
    }
    // The last vector overlaps the one before, and counts only its fresh lanes.
    static constexpr double fresh[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    const Index last = count - lanes_of<double>;
    Doubles total{};
    Index entry = 0;
    for (; entry < last; entry += lanes_of<double>)
      total = multiply_add(widen(values + entry), gather(vector, indices + entry), total);
    const Doubles rest = widen(values + last) * load(fresh + 8 - (entry - last));
    return sum(multiply_add(rest, gather(vector, indices + last), total));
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

MLOPT_KERNELS_END
