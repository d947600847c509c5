// The provider of least-squares passes for rows in memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "linear/kernels/rough_products.hpp"

MLOPT_KERNELS_BEGIN

class MemoryLinearPasses final : public LinearPasses {
 public:
  explicit MemoryLinearPasses(Regression problem)
      : problem_(std::move(problem)),
        rows_(problem_.features.rows),
        features_(problem_.features.columns),
        shift_(1 + features_ + problem_.targets.columns),
        variables_(std::ssize(shift_)),
        mostly_zero_(features_ > 16 + (6 * problem_.features.values_per_row())) {
    choose_shift(problem_.features, 1, !mostly_zero_);
    choose_shift(problem_.targets, 1 + features_, true);
  }

  /// Unshifted sparse columns need the precision, to be centred afterwards.
  [[nodiscard]] bool worth_trying(Precision precision) const override {
    if (mostly_zero_ || rows_ * variables_ * variables_ < 200'000) return false;
    // Rough moments need a few passes for each target, which only many columns repay.
    const Index repaying = problem_.features.column_stride == 1 ? 90 : 160;
    return precision != Precision::rough || features_ > repaying * problem_.targets.columns;
  }

  Moments moments(Precision precision) override {
    const bool extended = precision == Precision::extended;
    const auto add = [&](Index first, Index end, ExtendedMatrix& sums) {
      if (mostly_zero_) {
        add_sparse_products(first, end, sums);
      } else if (precision == Precision::rough) {
        RoughProducts rough(variables_, std::min(tile_rows(), end - first));
        for_each_tile(first, end, false, [&](const VariableTile& tile) { rough.add(tile, sums); });
        rough.recentre(sums);
      } else {
        for_each_tile(first, end, extended,
                      [&](const VariableTile& tile) { add_products(tile, extended, sums); });
      }
    };
    Moments moments{.rows = rows_,
                    .precisions = problem_.precisions,
                    .shift = shift_,
                    .products = sum_stripes(variables_, variables_, add),
                    .errors = {}};
    moments.products.mirror();
    for (Index i = 0; i < variables_; ++i) {
      const double square = moments.products.high[i][i];
      if (!std::isfinite(square)) reject_values();
      // Row by row, sparse sums round more often.
      const double growth =
          mostly_zero_ ? std::max(1.0, std::sqrt(static_cast<double>(rows_)) / 16) : 1;
      moments.errors.push_back(std::sqrt(extended ? growth * extended_error : plain_error) *
                               std::sqrt(square));
    }
    return moments;
  }

  Residuals residuals(const Matrix& weights) override {
    const Index targets = weights.rows();
    const ExtendedMatrix totals =
        sum_stripes(targets, features_ + 2, [&](Index first, Index end, ExtendedMatrix& sums) {
          // Short runs in float64, added up in extended precision, round little.
          for (Index row = first; row < end; row += 256)
            add_residuals(row, std::min(row + 256, end), weights, sums);
        });
    Residuals residuals{.gradients = totals.high, .squares = {}};
    for (Index target = 0; target < targets; ++target)
      residuals.squares.push_back(totals.high[target][features_ + 1]);
    return residuals;
  }

 private:
  [[noreturn]] void reject_values() const {
    require_finite(problem_.features, 0, rows_);
    require_finite(problem_.targets, 0, rows_);
    reject_overflow();
  }

  /// The median of a few rows is near enough to the mean, and is exact for a constant column.
  void choose_shift(const Table& table, Index first_variable, bool wanted) {
    Matrix sample(std::min<Index>(rows_, 15), table.columns);
    for (Index i = 0; i < sample.rows(); ++i) copy_row(table, i * rows_ / sample.rows(), sample[i]);
    std::vector<double> values(sample.rows());
    for (Index column = 0; column < table.columns; ++column) {
      for (Index i = 0; i < sample.rows(); ++i) values[i] = sample[i][column];
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
        reject_values();
      std::ranges::sort(values);
      const double size = std::max(-values.front(), values.back());
      if (size > 0 && size < 1e-80 && is_tiny_throughout(table, column)) reject_underflow();
      if (wanted) shift_[first_variable + column] = values[values.size() / 2];
    }
  }

  [[nodiscard]] bool is_tiny_throughout(const Table& table, Index wanted) const {
    return with_reader(table, [&](auto& reader) {
      bool tiny = true;
      for (Index row = 0; row < rows_ && tiny; ++row) {
        reader[row].for_each([&](Index column, double value) {
          tiny = tiny && (column != wanted || std::abs(value) < 1e-80);
        });
      }
      return tiny;
    });
  }

  [[nodiscard]] Index tile_rows() const { return variables_ > 48 ? 1024 : 256; }

  /// Adds up `add(first row, end row, sums)` over stripes that depend on the shape alone. When the
  /// sums are too large to have several copies, the threads share each tile's columns instead.
  template <class Add>
  [[nodiscard]] ExtendedMatrix sum_stripes(Index sum_rows, Index sum_columns,
                                           const Add& add) const {
    const Index tiles = divide_up(rows_, tile_rows());
    const Index affordable = (Index{1} << 19) / (sum_rows * sum_columns);
    // Sparse rows have no tiles to share, so they take a few copies of larger sums.
    const Index shared = mostly_zero_ ? (Index{1} << 22) / (sum_rows * sum_columns) : 1;
    const Index copies =
        affordable < 4 ? std::clamp<Index>(shared, 1, 4) : std::min<Index>(affordable, 32);
    const Index count = std::clamp<Index>(tiles / 4, 1, copies);
    const Blocks stripes{.total = rows_, .size = divide_up(tiles, count) * tile_rows()};
    std::vector<ExtendedMatrix> sums(stripes.count());
    parallel_for(stripes.count(), static_cast<double>(rows_ * variables_) * 4,
                 [&](Index stripe, int) {
                   sums[stripe] = ExtendedMatrix(sum_rows, sum_columns);
                   add(stripes.first(stripe), stripes.end(stripe), sums[stripe]);
                 });
    for (Index stripe = 1; stripe < stripes.count(); ++stripe) {
      for (Index i = 0; i < sum_rows; ++i) {
        for (Index j = 0; j < sum_columns; ++j) sums[0].add(i, j, sums[stripe](i, j));
      }
    }
    return std::move(sums[0]);
  }

  template <class Visit>
  void for_each_tile(Index first, Index end, bool extended, const Visit& visit) const {
    VariableTile tile(problem_, shift_, std::min(tile_rows(), end - first), extended);
    for (Index row = first; row < end; row += tile_rows()) {
      tile.load_rows(row, std::min(tile_rows(), end - row));
      visit(tile);
    }
  }

  /// The lower triangle, in bands of columns that stay in cache while the rest go by.
  void add_products(const VariableTile& tile, bool extended, ExtendedMatrix& sums) const {
    const Blocks bands{.total = variables_, .size = 8 * columns_at_once};
    const Index count = tile.padded_rows();
    parallel_for(bands.count(), static_cast<double>(count * variables_ * variables_) / 16,
                 [&](Index band, int) {
                   for (Index j = 0; j < bands.end(band); j += columns_at_once) {
                     for (Index i = std::max(j, bands.first(band)); i < bands.end(band);
                          i += columns_at_once) {
                       const auto wanted = [&](Index row, Index column) {
                         return i + row < variables_ && j + column <= i + row;
                       };
                       if (!extended) {
                         plain_dots<columns_at_once, columns_at_once>(
                             tile.weighted(i), tile.column(j), tile.stride(), count,
                             [&](Index row, Index column, double product) {
                               if (wanted(row, column))
                                 sums.add(i + row, j + column, {.high = product});
                             });
                         continue;
                       }
                       for (Index cell = 0; cell < columns_at_once * columns_at_once; ++cell) {
                         const Index row = cell / columns_at_once;
                         const Index column = cell % columns_at_once;
                         if (wanted(row, column))
                           sums.add(i + row, j + column,
                                    extended_dot(tile.exact_weighted(i + row),
                                                 tile.exact_column(j + column), count));
                       }
                     }
                   }
                 });
  }

  void add_sparse_products(Index first, Index end, ExtendedMatrix& sums) const {
    std::vector<std::pair<Index, Extended>> entries;
    std::vector<double> targets(problem_.targets.columns);
    with_sparse_reader(problem_.features, [&](auto& reader) {
      for (Index row = first; row < end; ++row) {
        entries.assign(1, {0, {.high = 1}});
        reader[row].for_each([&](Index column, double value) {
          entries.emplace_back(1 + column, Extended{.high = value});
        });
        copy_row(problem_.targets, row, targets.data());
        for (Index variable = 1 + features_; variable < variables_; ++variable) {
          entries.emplace_back(variable,
                               two_sum(targets[variable - 1 - features_], -shift_[variable]));
        }
        for (Index i = 0; i < std::ssize(entries); ++i) {
          const Extended weighted = entries[i].second * Extended{.high = problem_.weights[row]};
          for (Index j = 0; j <= i; ++j)
            sums.add(entries[i].first, entries[j].first, weighted * entries[j].second);
        }
        if (row % 64 == 0) check_interrupt();
      }
    });
  }

  /// A target's line of `sums` gets the products with the constant and the features, then the
  /// squares.
  void add_residuals(Index first, Index end, const Matrix& weights, ExtendedMatrix& sums) const {
    Matrix run(sums.rows(), sums.columns());
    const Index targets = run.rows();
    Matrix truth(end - first, targets);
    with_dense_reader(problem_.targets, [&](auto& reader) {
      for (Index row = first; row < end; ++row) {
        reader[row].for_each([&](Index target, double value) {
          truth[row - first][target] = value - shift_[1 + features_ + target];
        });
      }
    });
    const double* const shift = shift_.data() + 1;
    const auto add_row = [&](Index row, auto values) MLOPT_INLINE_LAMBDA {
      for (Index target = 0; target < targets; ++target) {
        const double residual = truth[row - first][target] - weights[target][0] -
                                values.products(weights[target] + 1, shift).dot;
        const double weighted = problem_.weights[row] * residual;
        values.add_to(run[target] + 1, weighted, shift);
        run[target][0] += weighted;
        run[target][features_ + 1] += weighted * residual;
      }
    };
    if (problem_.features.sparse()) {
      std::vector<double> dense(features_);
      for (Index row = first; row < end; ++row) {
        copy_row(problem_.features, row, dense.data());
        add_row(row, DenseRow<double>{.values = dense.data(), .columns = features_});
      }
    } else {
      with_dense_reader(problem_.features, [&](auto& reader) {
        for (Index row = first; row < end; ++row) add_row(row, reader[row]);
      });
    }
    for (Index target = 0; target < targets; ++target) {
      for (Index i = 0; i < run.columns(); ++i) sums.add(target, i, {.high = run[target][i]});
    }
    check_interrupt();
  }

  Regression problem_;
  Index rows_;
  Index features_;
  std::vector<double> shift_;
  Index variables_;
  /// Sparse enough to be summed entry by entry.
  bool mostly_zero_;
};

MLOPT_KERNELS_END
