// A small owned matrix: centres, sums and other things whose size ignores the row count.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/page_allocator.hpp"
#include "core/table.hpp"

namespace mlopt {

/// Row-major float64.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), values_(rows * columns) {}
  Matrix(Index rows, Index columns, const double* values)
      : rows_(rows), columns_(columns), values_(values, values + (rows * columns)) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }

  double* operator[](Index row) { return values_.data() + (row * columns_); }
  const double* operator[](Index row) const { return values_.data() + (row * columns_); }

  /// Keeps the leading rows; new ones are zero.
  void resize(Index rows) {
    rows_ = rows;
    values_.reserve(rows * columns_);
    values_.resize(rows * columns_);
  }

  void set_row(Index row, const double* values) { std::copy_n(values, columns_, (*this)[row]); }

  /// Adds a matrix of the same shape.
  void add(const Matrix& other) {
    std::ranges::transform(values_, other.values_, values_.begin(), std::plus{});
  }

  void append(const Matrix& other) {
    rows_ += other.rows_;
    values_.insert(values_.end(), other.values_.begin(), other.values_.end());
  }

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
