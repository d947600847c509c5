// The provider of least-squares passes for rows in memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "linear/kernels/residuals.hpp"
#include "linear/kernels/rough_products.hpp"
#include "linear/kernels/tile_products.hpp"

MLOPT_KERNELS_BEGIN

class MemoryLinearPasses final : public LinearPasses {
 public:
  explicit MemoryLinearPasses(Regression problem)
      : problem_(std::move(problem)),
        rows_(problem_.features.rows),
        features_(problem_.features.columns),
        shift_(1 + features_ + problem_.targets.columns),
        extended_shift_(shift_),
        variables_(std::ssize(shift_)),
        mostly_zero_(features_ > 16 + (6 * problem_.features.values_per_row())) {
    if (!problem_.shift.empty()) {
      shift_ = extended_shift_ = problem_.shift;
      return;
    }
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
        RoughProducts(problem_, shift_).measure(first, end, sums);
      } else {
        add_dense_products(first, end, extended, sums);
      }
    };
    Moments moments{.rows = rows_,
                    .precisions = problem_.precisions,
                    .shift = extended ? extended_shift_ : shift_,
                    .products = sum_stripes(variables_, variables_, add),
                    .errors = {}};
    moments.products.mirror();
    for (Index i = 0; i < variables_; ++i) {
      const double square = moments.products.high[i][i];
      if (!std::isfinite(square) && precision != Precision::rough) reject_values();
      // Row by row, sparse sums round more often.
      const double growth =
          mostly_zero_ ? std::max(1.0, std::sqrt(static_cast<double>(rows_)) / 16) : 1;
      moments.errors.push_back(std::sqrt(extended ? growth * extended_error : plain_error) *
                               std::sqrt(square));
    }
    return moments;
  }

  Residuals residuals(const Matrix& combinations) override {
    const Index count = combinations.rows();
    const ExtendedMatrix totals =
        sum_stripes(count, features_ + 2, [&](Index first, Index end, ExtendedMatrix& sums) {
          ResidualSums(problem_, shift_, combinations).add(first, end, sums);
        });
    Residuals residuals{.gradients = totals.high, .squares = {}};
    for (Index i = 0; i < count; ++i) residuals.squares.push_back(totals.high[i][features_ + 1]);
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
      if (!problem_.partial && size > 0 && size < 1e-80 && is_tiny_throughout(table, column))
        reject_underflow();
      if (!wanted) continue;
      const double middle = shift_[first_variable + column] = values[values.size() / 2];
      const double spread = values[3 * (values.size() - 1) / 4] - values[values.size() / 4];
      if (mostly_zero_ || rows_ < 256 || std::abs(middle) > 2 * spread)
        extended_shift_[first_variable + column] = middle;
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

  void add_dense_products(Index first, Index end, bool extended, ExtendedMatrix& sums) const {
    // An extended sum's error grows with the rows in each lane.
    const Index rows = extended ? 64 * double_lanes : TileProducts::tile_rows(variables_);
    VariableTile tile(problem_, extended ? extended_shift_ : shift_, std::min(rows, end - first),
                      extended);
    TileProducts products(sums);
    for (Index row = first; row < end; row += rows) {
      tile.load_rows(row, std::min(rows, end - row));
      extended ? products.add_extended(tile) : products.add_plain(tile);
    }
    products.flush();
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

  Regression problem_;
  Index rows_;
  Index features_;
  std::vector<double> shift_;
  /// Zero where that costs only a few bits, since differences have low parts to multiply.
  std::vector<double> extended_shift_;
  Index variables_;
  /// Sparse enough to be summed entry by entry.
  bool mostly_zero_;
};

MLOPT_KERNELS_END
