// The provider of the classifier's passes for rows in memory.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "search/kernels/breakpoints.hpp"
#include "search/kernels/column_products.hpp"
#include "search/kernels/curvature.hpp"
#include "search/kernels/rivals.hpp"

MLOPT_KERNELS_BEGIN

class MemoryMarginPasses final : public MarginPasses {
 public:
  explicit MemoryMarginPasses(const LabelledRows& rows)
      : rows_(rows),
        count_(rows.table.rows),
        padded_(round_up(count_, lanes)),
        columns_(rows.table, rows.weights, rows.classes > 2 ? 80 + (4 * rows.classes) : 68),
        products_(columns_, padded_),
        weights_(padded_),
        margins_(padded_),
        scratch_(padded_) {
    sides_.signs.resize(padded_);
    const double unit = 1 / mean_weight();
    for (Index row = 0; row < count_; ++row) {
      const double weight = rows.weights[row] * unit;
      weights_[row] = weight < 1e-15 ? 0 : static_cast<float>(weight);
      sides_.signs[row] = static_cast<float>((2 * rows.labels[row]) - 1);
    }
    weigh_far_rows_down();
    if (rows.classes == 2) return;
    sides_.offsets = sides_.caps = sides_.shares = RowValues(padded_);
    scores_.assign(rows.classes, RowValues(padded_));
  }

  [[nodiscard]] const Values& centres() const override { return columns_.centres(); }
  [[nodiscard]] const Values& scales() const override { return columns_.scales(); }
  [[nodiscard]] double mean_weight() const override {
    return columns_.total_weight() / static_cast<double>(count_);
  }
  [[nodiscard]] Index stored_values() const override { return products_.stored_values(); }

  void fix_plane(Index label, const Values& plane) override {
    products_.pass(&plane, scores_[label].data(), no_visit, nullptr, nullptr);
  }

  double focus(Index label, MarginLoss loss) override {
    const bool sigmoid = loss.kind == MarginLoss::Kind::sigmoid;
    const bool logistic = loss.kind == MarginLoss::Kind::robust_logistic;
    face_rivals(rows_, scores_, label, sigmoid || logistic, sides_);
    if (!sigmoid && !logistic) return 0;
    return sum_rows(0, padded_, [&](Index row) {
      if (logistic) return -load(near_weights_.data() + row) * load(sides_.caps.data() + row);
      const Floats reachable = load(sides_.shares.data() + row) * load(weights_.data() + row);
      store(sides_.shares.data() + row, reachable);
      return load(weights_.data() + row) - reachable;
    });
  }

  double evaluate(MarginLoss loss, const Values& plane, Values* gradient) override {
    const Margins rows = all_rows(loss);
    float* const margins = margins_.data();
    float* const slopes = scratch_.data();
    const float* signs = sides_.signs.data();
    const float* offsets = sides_.offsets.empty() ? nullptr : sides_.offsets.data();
    const auto visit = [&](Index first, Index end) {
      return with_loss(loss, [=](const auto& parts_of) MLOPT_INLINE_LAMBDA {
        return sum_rows(first, end, [=, &parts_of](Index row) MLOPT_INLINE_LAMBDA {
          const Floats sign = load(signs + row);
          const Floats margin =
              sign * (load(margins + row) - (offsets != nullptr ? load(offsets + row) : Floats{}));
          const LossParts parts = parts_of(margin, rows.cap(row));
          const Floats weight = load(rows.weights + row);
          store(margins + row, margin);
          store(slopes + row, parts.slope * weight * sign);
          return parts.value * weight;
        });
      });
    };
    aimed_.clear();
    return products_.pass(&plane, margins_.data(), visit, scratch_.data(), gradient);
  }

  Metric curvature(MarginLoss loss, double penalty) override {
    const Margins rows = all_rows(loss);
    float* const bends = scratch_.data();
    const auto visit = [&](Index first, Index end) {
      return with_loss(loss, [=](const auto& parts_of) MLOPT_INLINE_LAMBDA {
        for (Index row = first; row < end; row += lanes)
          store(bends + row, parts_of(load(rows.values + row), rows.cap(row)).curvature *
                                 load(rows.weights + row));
        return 0.0;
      });
    };
    aimed_.clear();
    Values diagonal;
    products_.pass<true>(nullptr, nullptr, visit, bends, &diagonal);
    const Index size = std::ssize(diagonal);
    const double total = diagonal.back();
    Matrix lower;
    if (size <= 400 && total > 1e-20) {
      const auto wanted = static_cast<double>(100 + (8 * size));
      lower = drawn_products(columns_, draw_rows(bends, count_, total / wanted));
      for (Index i = 0; i < size; ++i)
        diagonal[i] =
            std::max(1.0001 * lower[i][i], lower[i][i] < diagonal[i] / 2 ? diagonal[i] : 0);
    }
    for (double& entry : diagonal) entry += penalty + 1e-6;
    return Metric(std::move(diagonal), lower);
  }

  void aim(const Direction& direction) override {
    if (direction == aimed_) return;
    aimed_ = direction;
    const Index first = direction[0].first;
    const bool listed = direction.size() == 1 && first < columns_.size() && columns_[first].listed;
    listed_ = listed ? &columns_[first] : nullptr;
    float* const rates = scratch_.data();
    if (listed) {
      const Index count = std::ssize(listed_->rows);
      for (Index i = 0; i < count; ++i)
        rates[i] = static_cast<float>(direction[0].second) * listed_->values[i] *
                   sides_.signs[listed_->rows[i]];
      std::fill(rates + count, rates + round_up(count, lanes), 0.0F);
      return;
    }
    std::fill_n(rates, padded_, 0.0F);
    for (const auto& [column, amount] : direction)
      add_column(column, static_cast<float>(amount), rates);
    for (Index row = 0; row < padded_; row += lanes)
      store(rates + row, load(rates + row) * load(sides_.signs.data() + row));
  }

  double change_at(MarginLoss loss, double step) override {
    const Margins rows = line_rows(loss);
    const float* rates = scratch_.data();
    const auto length = static_cast<float>(step);
    return with_loss(loss, [=](const auto& parts_of) MLOPT_INLINE_LAMBDA {
      return sum_rows(0, rows.count, [=](Index row) MLOPT_INLINE_LAMBDA {
        const Floats before = load(rows.values + row);
        const Floats after = before + (length * load(rates + row));
        return (parts_of(after, rows.cap(row)).value - parts_of(before, rows.cap(row)).value) *
               load(rows.weights + row);
      });
    });
  }

  LineMove least_point(MarginLoss loss, Parabola penalty) override {
    return breakpoints_.least_point(loss, line_rows(loss), scratch_.data(), penalty);
  }

  void advance(double step) override {
    const auto length = static_cast<float>(step);
    const float* rates = scratch_.data();
    float* const margins = margins_.data();
    if (listed_ != nullptr) {
      for (const std::int32_t row : listed_->rows) margins[row] += length * *rates++;
      return;
    }
    for (Index row = 0, end = padded_; row < end; row += lanes)
      store(margins + row, load(margins + row) + (length * load(rates + row)));
  }

 private:
  static double no_visit(Index /*first*/, Index /*end*/) { return 0; }

  void weigh_far_rows_down() {
    Values ones(columns_.size() + 1, 1.0);
    ones.back() = 1e-6;
    products_.pass<true>(&ones, margins_.data(), no_visit, nullptr, nullptr);
    const Values squares(margins_.begin(), margins_.begin() + count_);
    const double far =
        std::max(2 * WeightedMedian()(squares.data(), rows_.weights.values, count_), 1.0);
    near_weights_ = weights_;
    for (Index row = 0; row < count_; ++row) {
      const double share = std::min(far / squares[row], 1.0);
      near_weights_[row] *= share < 1e-4 ? 0 : static_cast<float>(share * share * share * share);
    }
  }

  [[nodiscard]] Margins all_rows(MarginLoss loss) const {
    const bool shared = loss.kind == MarginLoss::Kind::sigmoid && rows_.classes > 2;
    const RowValues& plain = shared ? sides_.shares : weights_;
    const RowValues& weights =
        loss.kind == MarginLoss::Kind::robust_logistic ? near_weights_ : plain;
    return {.values = margins_.data(),
            .weights = weights.data(),
            .caps = rows_.classes > 2 ? sides_.caps.data() : nullptr,
            .count = padded_};
  }

  /// The rows that the line moves. A listed column's are gathered, to cost no more than its
  /// entries.
  Margins line_rows(MarginLoss loss) {
    const Margins rows = all_rows(loss);
    if (listed_ == nullptr) return rows;
    const Index count = round_up(std::ssize(listed_->rows), lanes);
    gathered_.assign(3 * count, 0.0F);
    const auto take = [&](const float* values, Index place) -> const float* {
      if (values == nullptr) return nullptr;
      float* const start = gathered_.data() + (place * count);
      float* target = start;
      for (const std::int32_t row : listed_->rows) *target++ = values[row];
      return start;
    };
    return {.values = take(rows.values, 0),
            .weights = take(rows.weights, 1),
            .caps = take(rows.caps, 2),
            .count = count};
  }

  void add_column(Index column, float amount, float* target) const {
    const Index end = padded_;
    if (column == columns_.size()) {
      for (Index row = 0; row < end; ++row) target[row] += amount;
    } else if (columns_[column].listed) {
      const float* values = columns_[column].values.data();
      for (const std::int32_t row : columns_[column].rows) target[row] += amount * *values++;
    } else {
      constexpr Index block = 1024;
      float scratch[block];
      for (Index first = 0; first < end; first += block) {
        const Index length = std::min(block, end - first);
        const float* values = columns_.span(column, first, length, scratch);
        for (Index i = 0; i < length; i += lanes)
          store(target + first + i, load(target + first + i) + (amount * load(values + i)));
      }
    }
  }

  LabelledRows rows_;
  Index count_;
  Index padded_;
  ScaledColumns columns_;
  ColumnProducts products_;
  RowValues weights_;
  RowValues near_weights_;
  Sides sides_;
  std::vector<RowValues> scores_;
  RowValues margins_;
  /// Slopes, curvatures, or the margins' rates along `aimed_`.
  RowValues scratch_;
  Direction aimed_;
  const ScaledColumn* listed_ = nullptr;
  std::vector<float> gathered_;
  Breakpoints breakpoints_;
};

MLOPT_KERNELS_END
