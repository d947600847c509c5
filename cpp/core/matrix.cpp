#include "core/matrix.hpp"

#include <algorithm>
#include <functional>

namespace mlopt {

Matrix::Matrix(Index rows, Index columns)
    : rows_(rows), columns_(columns), values_(rows * columns) {}

Matrix::Matrix(Index rows, Index columns, const double* values)
    : rows_(rows), columns_(columns), values_(values, values + (rows * columns)) {}

void Matrix::resize(Index rows) {
  rows_ = rows;
  values_.reserve(rows * columns_);
  values_.resize(rows * columns_);
}

void Matrix::add(const Matrix& other) {
  std::ranges::transform(values_, other.values_, values_.begin(), std::plus{});
}

void Matrix::append(const Matrix& other) {
  rows_ += other.rows_;
  values_.insert(values_.end(), other.values_.begin(), other.values_.end());
}

}  // namespace mlopt
