// Each row's ridge residuals, had it been left out of the fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "core/threads.hpp"
#include "linear/kernels/multiply_into.hpp"
#include "linear/kernels/shifted_rows.hpp"

MLOPT_KERNELS_BEGIN

/// With zeros to fill the last vector of each row.
inline Matrix padded(const Matrix& matrix) {
  Matrix result(matrix.rows(), round_up(matrix.columns(), lanes_of<double>));
  for (Index row = 0; row < matrix.rows(); ++row)
    std::copy_n(matrix[row], matrix.columns(), result[row]);
  return result;
}

/// The work on one stripe of rows. The path's matrices are `padded`.
class LeaveOneOutStripe {
 public:
  LeaveOneOutStripe(const Regression& problem, const RidgePath& path, Index penalties,
                    double* output)
      : problem_(problem),
        path_(path),
        output_(output),
        rows_(problem, problem.shift, 24),
        rotated_(rows_.capacity(), path.rotation.columns()),
        fitted_(rows_.capacity(), path.coefficients.columns()),
        leverages_(rows_.capacity(), path.inverses.columns()),
        factors_(penalties),
        residuals_(problem.targets.columns * penalties),
        sums_{.squares = Matrix(problem.targets.columns, penalties), .unresolved = {}} {}

  LeaveOneOutSums measure(Index first, Index end) && {
    rows_.for_each_block(first, end, [&](Index row, Index count) { add_block(row, count); });
    return std::move(sums_);
  }

 private:
  [[gnu::noinline]] void add_block(Index first, Index count) {
    rows_.subtract(path_.offsets, count);
    multiply_into({rows_[0], rows_.width()}, count, path_.rotation, rotated_);
    multiply_into({rotated_[0], rotated_.columns()}, count, path_.coefficients, fitted_);
    std::transform(rotated_[0], rotated_[count], rotated_[0],
                   [](double value) { return value * value; });
    multiply_into({rotated_[0], rotated_.columns()}, count, path_.inverses, leverages_);
    const Index penalties = std::ssize(factors_);
    const Index outputs = std::ssize(residuals_);
    double* const squares = sums_.squares[0];
    for (Index row = 0; row < count; ++row) {
      find_factors(first + row, leverages_[row]);
      double* const own =
          output_ != nullptr ? output_ + ((first + row) * outputs) : residuals_.data();
      const double* truth = rows_[row] + problem_.features.columns;
      for (Index at = 0; at < outputs; at += penalties, ++truth) {
        for (Index i = 0; i < penalties; ++i)
          own[at + i] = (*truth - fitted_[row][at + i]) * factors_[i];
      }
      for (Index i = 0; i < outputs; ++i) squares[i] += own[i] * own[i];
    }
    check_interrupt();
  }

  /// For each penalty: the root of the row's weight, over 1 less its leverage.
  void find_factors(Index row, const double* leverages) {
    const double weight = problem_.weights[row];
    const double root = std::sqrt(weight);
    const Index penalties = std::ssize(factors_);
    const auto slack = [=, constant = path_.constant_leverage](Index i) {
      return 1 - (weight * (leverages[i] + constant));
    };
    for (Index i = 0; i < penalties; ++i) factors_[i] = root / slack(i);
    for (Index i = 0; i < penalties; ++i) {
      if (slack(i) > path_.least_slack) [[likely]]
        continue;
      factors_[i] = 0;
      sums_.unresolved.push_back((row * penalties) + i);
    }
  }

  const Regression& problem_;
  const RidgePath& path_;
  double* output_;
  ShiftedRows rows_;
  Matrix rotated_;
  Matrix fitted_;
  Matrix leverages_;
  std::vector<double> factors_;
  std::vector<double> residuals_;
  LeaveOneOutSums sums_;
};

inline LeaveOneOutSums leave_one_out(const Regression& problem, RidgePath path, double* output) {
  const Index features = problem.features.columns;
  const Index penalties = path.inverses.columns();
  const Index row_cycles = (features + 4) * (features + path.coefficients.columns()) / 4;
  for (Matrix* matrix : {&path.rotation, &path.inverses, &path.coefficients})
    *matrix = padded(*matrix);
  // Each stripe has sums of its own, so many targets take fewer stripes.
  const Index most = std::clamp<Index>((Index{1} << 20) / path.coefficients.columns(), 8, 256);
  const Blocks stripes{.total = problem.features.rows,
                       .size = std::max<Index>(480, divide_up(problem.features.rows, most))};
  std::vector<LeaveOneOutSums> sums(stripes.count());
  parallel_for(stripes.count(), static_cast<double>(stripes.total * row_cycles),
               [&](Index stripe, int) {
                 sums[stripe] = LeaveOneOutStripe(problem, path, penalties, output)
                                    .measure(stripes.first(stripe), stripes.end(stripe));
               });
  LeaveOneOutSums total = std::move(sums[0]);
  for (Index stripe = 1; stripe < stripes.count(); ++stripe) {
    total.squares.add(sums[stripe].squares);
    std::ranges::copy(sums[stripe].unresolved, std::back_inserter(total.unresolved));
  }
  return total;
}

MLOPT_KERNELS_END
