// The provider of least-squares passes for rows in memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "linear/kernels/residuals.hpp"
#include "linear/kernels/rough_products.hpp"
#include "linear/kernels/tile_products.hpp"
#include "linear/kernels/whole_numbers.hpp"
#include "linear/rounding.hpp"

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
        width_(product_columns(features_, problem_.targets.columns)),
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
    if (mostly_zero_ || rows_ * variables_ * width_ < 200'000) return false;
    // Rough moments need a few passes for each target, which only many columns repay.
    const Index repaying = problem_.features.column_stride == 1 ? 90 : 160;
    return precision != Precision::rough ||
           (width_ == variables_ && features_ > repaying * problem_.targets.columns);
  }

  Moments moments(Precision precision) override {
    const bool extended = precision == Precision::extended;
    const std::vector<double> unseen = columns_to_test_for_wholeness(precision);
    std::vector<double> largest = unseen;
    std::mutex guard;
    const auto add = [&](Index first, Index end, ExtendedMatrix& sums) {
      std::vector<double> found = unseen;
      if (mostly_zero_) {
        add_sparse_products(first, end, sums, found);
      } else if (precision == Precision::rough) {
        RoughProducts(problem_, shift_).measure(first, end, sums);
      } else {
        add_dense_products(first, end, extended, sums, found);
        extended ? add_exact_targets(first, end, sums) : add_plain_targets(first, end, sums);
      }
      const std::scoped_lock lock(guard);
      for (Index i = 0; i < features_; ++i) largest[i] = std::max(largest[i], found[i]);
    };
    Moments moments{.rows = rows_,
                    .precisions = problem_.precisions,
                    .shift = extended ? extended_shift_ : shift_,
                    .products = sum_stripes(variables_, width_, add),
                    .errors = {}};
    moments.products.mirror();
    std::ranges::transform(moments.precisions, largest, moments.precisions.begin(),
                           column_precision);
    for (Index i = 0; i < variables_; ++i) {
      const double square = moments.square(i).high;
      if (!std::isfinite(square) && precision != Precision::rough) reject_values();
      // Row by row, sparse sums round more often.
      const double growth =
          mostly_zero_ ? std::max(1.0, std::sqrt(static_cast<double>(rows_)) / 16) : 1;
      moments.errors.push_back(std::sqrt(extended ? growth * extended_error : plain_error) *
                               std::sqrt(square));
    }
    return moments;
  }

  Residuals residuals(const Matrix& combinations, bool of_targets) override {
    const Index count = combinations.rows();
    const auto add = [&](Index first, Index end, ExtendedMatrix& sums) {
      for_each_panel(count, end - first, [&](Index top, Index length) {
        const Regression part =
            problem_.with_targets(of_targets ? top : 0, of_targets ? length : 1, shift_);
        if (count <= 8) {
          ResidualSums(part, combinations, of_targets).add(first, end, sums);
          return;
        }
        PanelResidualSums panel(part, top, length);
        panel.combine(combinations, of_targets);
        panel.add(first, end, sums);
      });
    };
    Residuals residuals{.gradients = sum_stripes(count, features_ + 2, add).high, .squares = {}};
    for (Index i = 0; i < count; ++i)
      residuals.squares.push_back(residuals.gradients[i][features_ + 1]);
    return residuals;
  }

 private:
  [[noreturn]] void reject_values() const {
    require_finite(problem_.features, 0, rows_);
    require_finite(problem_.targets, 0, rows_);
    reject_overflow();
  }

  /// The start of `largest_whole`: 0, or infinity to skip a column. The rounding of a float64
  /// column that varies by as much as its size is no more than that of the arithmetic on it.
  [[nodiscard]] std::vector<double> columns_to_test_for_wholeness(Precision precision) const {
    std::vector<double> start(features_);
    for (Index i = 0; i < features_; ++i) {
      const bool moot =
          !mostly_zero_ && problem_.precisions[i] <= plain_error && extended_shift_[1 + i] == 0;
      if (moot || precision == Precision::rough) start[i] = HUGE_VAL;
    }
    return start;
  }

  /// The median of a few rows is near enough to the mean, and is exact for a constant column.
  void choose_shift(const Table& table, Index first_variable, bool wanted) {
    Matrix sample(std::min<Index>(rows_, 15), table.columns);
    for (Index i = 0; i < sample.rows(); ++i) copy_row(table, i * rows_ / sample.rows(), sample[i]);
    const double* const values = sample[0];
    if (sum_columns(sample.rows() * table.columns,
                    [&](Index i, const auto& read) { return read(values + i) * 0; }) != 0)
      reject_values();
    sort_columns(sample);
    const Index last = sample.rows() - 1;
    for (Index column = 0; column < table.columns; ++column) {
      const double size = std::max(-sample[0][column], sample[last][column]);
      if (!problem_.partial && size > 0 && size < 1e-80 && is_tiny_throughout(table, column))
        reject_underflow();
      if (!wanted) continue;
      const double middle = shift_[first_variable + column] = sample[sample.rows() / 2][column];
      const double spread = sample[3 * last / 4][column] - sample[sample.rows() / 4][column];
      if (mostly_zero_ || rows_ < 256 || std::abs(middle) > 2 * spread)
        extended_shift_[first_variable + column] = middle;
    }
  }

  /// By odd-even transposition, which has no branches and takes a vector of columns at a time.
  static void sort_columns(Matrix& matrix) {
    parallel_ranges(matrix.columns(), 200, [&](Index first, Index end) {
      for (Index round = 0; round < matrix.rows(); ++round) {
        for (Index row = round % 2; row + 1 < matrix.rows(); row += 2) {
          double* __restrict const upper = matrix[row];
          double* __restrict const lower = matrix[row + 1];
          for (Index i = first; i < end; ++i) {
            const double least = min(upper[i], lower[i]);
            lower[i] = max(upper[i], lower[i]);
            upper[i] = least;
          }
        }
      }
    });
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
  [[nodiscard]] ExtendedMatrix sum_stripes(
      Index sum_rows, Index sum_columns,
      const std::function<void(Index, Index, ExtendedMatrix&)>& add) const {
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

  /// An extended sum's error grows with the rows in each lane.
  static constexpr Index extended_tile_rows = 64 * double_lanes;

  /// The leading square of the sums.
  void add_dense_products(Index first, Index end, bool extended, ExtendedMatrix& sums,
                          std::vector<double>& largest_whole) const {
    const Index rows = extended ? extended_tile_rows : TileProducts::tile_rows(width_);
    const Regression part =
        problem_.with_targets(0, width_ - features_ - 1, extended ? extended_shift_ : shift_);
    VariableTile tile(part, part.shift, std::min(rows, end - first), extended);
    TileProducts products(sums, width_);
    for (Index row = first; row < end; row += rows) {
      tile.load_rows(row, std::min(rows, end - row));
      find_largest_whole(tile, part.shift, largest_whole);
      extended ? products.add_extended(tile) : products.add_plain(tile);
    }
    products.flush();
  }

  /// Calls `visit(first, count)` for panels of the targets or residuals, on several threads.
  template <class Visit>
  void for_each_panel(Index total, Index rows, const Visit& visit) const {
    const Blocks panels{.total = total, .size = 96};
    parallel_for(panels.count(), static_cast<double>(rows * total * (features_ + 16)) / 8,
                 [&](Index panel, int) { visit(panels.first(panel), panels.length(panel)); });
  }

  /// The rows below that square, in float64.
  void add_plain_targets(Index first, Index end, ExtendedMatrix& sums) const {
    for_each_panel(variables_ - width_, end - first, [&](Index top, Index length) {
      const Regression part = problem_.with_targets(1 + top, length, shift_);
      PanelResidualSums(part, width_ + top, length).add(first, end, sums);
    });
  }

  /// The same in extended precision. A task keeps a tile of features in cache while panels of its
  /// targets go by.
  void add_exact_targets(Index first, Index end, ExtendedMatrix& sums) const {
    constexpr Index panel = 48;
    const std::vector<double>& shift = extended_shift_;
    const Index rows = std::min(extended_tile_rows, end - first);
    const Blocks tasks{.total = variables_ - width_, .size = 6 * panel};
    const auto cycles = static_cast<double>((end - first) * tasks.total * (width_ + 8));
    parallel_for(tasks.count(), cycles, [&](Index task, int) {
      Regression part = problem_.with_targets(0, panel, shift);
      VariableTile tile(part, part.shift, rows, true);
      for (Index row = first; row < end; row += rows) {
        const Index count = std::min(rows, end - row);
        for (Index top = tasks.first(task); top < tasks.end(task); top += panel) {
          part = problem_.with_targets(1 + top, std::min(panel, tasks.end(task) - top), shift);
          top == tasks.first(task) ? tile.load_rows(row, count) : tile.load_targets(row, count);
          TileProducts::add_targets(tile, 1 + top, part.targets.columns, sums);
        }
        check_interrupt();
      }
    });
  }

  void add_sparse_products(Index first, Index end, ExtendedMatrix& sums,
                           std::vector<double>& largest_whole) const {
    std::vector<std::pair<Index, Extended>> entries;
    std::vector<double> targets(problem_.targets.columns);
    with_sparse_reader(problem_.features, [&](auto& reader) {
      for (Index row = first; row < end; ++row) {
        entries.assign(1, {0, {.high = 1}});
        reader[row].for_each([&](Index column, double value) {
          entries.emplace_back(1 + column, Extended{.high = value});
          largest_whole[column] = max(largest_whole[column], size_if_whole(value));
        });
        copy_row(problem_.targets, row, targets.data());
        for (Index variable = 1 + features_; variable < variables_; ++variable) {
          entries.emplace_back(variable,
                               two_sum(targets[variable - 1 - features_], -shift_[variable]));
        }
        for (Index i = 0; i < std::ssize(entries); ++i) {
          const Extended weighted = entries[i].second * Extended{.high = problem_.weights[row]};
          const Index line = entries[i].first;
          const Index own_column = std::min(line, width_ - 1);
          for (Index j = 0; entries[j].first < own_column; ++j)
            sums.add(line, entries[j].first, weighted * entries[j].second);
          sums.add(line, own_column, weighted * entries[i].second);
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
  /// Of the products.
  Index width_;
  /// Sparse enough to be summed entry by entry.
  bool mostly_zero_;
};

MLOPT_KERNELS_END
