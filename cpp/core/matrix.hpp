// A small owned matrix: centres, sums and other things whose size ignores the row count.
#pragma once

#include <algorithm>
#include <vector>

#include "core/page_allocator.hpp"
#include "core/table.hpp"

namespace mlopt {

/// Row-major float64.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns);
  Matrix(Index rows, Index columns, const double* values);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }

  double* operator[](Index row) { return values_.data() + (row * columns_); }
  const double* operator[](Index row) const { return values_.data() + (row * columns_); }

  /// Keeps the leading rows; new ones are zero.
  void resize(Index rows);

  void set_row(Index row, const double* values) { std::copy_n(values, columns_, (*this)[row]); }

  /// Adds a matrix of the same shape.
  void add(const Matrix& other);

  void append(const Matrix& other);

  [[nodiscard]] Table table() const {
    return {.values = values_.data(),
            .rows = rows_,
            .columns = columns_,
            .row_stride = columns_,
            .column_stride = 1};
  }

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<double, PageAllocator<double>> values_;
};

}  // namespace mlopt
