// The provider of linear support vector regression's passes for rows in memory.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/loss_at.hpp"
#include "core/matrix_product.hpp"
#include "svm/kernels/row_blocks.hpp"
#include "svm/tube_passes.hpp"

MLOPT_KERNELS_BEGIN

class MemoryTubePasses final : public TubePasses {
 public:
  explicit MemoryTubePasses(const TubeProblem& problem)
      : problem_(problem),
        layout_(problem.layout),
        rows_(problem.table, problem.layout),
        targets_(problem.support.targets),
        limits_(problem.support.limits) {
    for (Values* values : {&targets_, &limits_, &predictions_, &rates_, &known_, &slopes_, &bends_})
      values->resize(round_up(problem.table.rows, 8) + 8);
  }

  void predict(const Values& plane) override { project(plane, predictions_); }
  void aim(const Values& direction) override { project(direction, rates_); }
  void advance(double step) override { add_multiple(predictions_, step, rates_); }
  void remember() override { known_ = slopes_; }

  TubeSummary differentiate(double width) override {
    return summarise([=, this](Index row, const LossAt<double>& at) MLOPT_INLINE_LAMBDA {
      const Doubles slopes = at.slope_after(load(known_.data() + row), broadcast(width));
      store(bends_.data() + row, bends(slopes, width) * load(limits_.data() + row));
      return slopes;
    });
  }

  LineSlope slope_at(double width, double step) override {
    const Values sums = rows_.sum(2, 0, [&](Index block, int, double* totals) {
      Doubles slope{};
      Doubles bend{};
      for (Index row = rows_.blocks().first(block), end = rows_.blocks().end(block); row < end;
           row += width_) {
        const Doubles rates = load(rates_.data() + row);
        const LossAt<double> at(problem_.loss, load(predictions_.data() + row) + (step * rates),
                                load(targets_.data() + row));
        const Doubles slopes = at.slope_after(load(known_.data() + row), broadcast(width));
        slope += load(limits_.data() + row) * rates * slopes;
        bend += load(limits_.data() + row) * rates * rates * bends(slopes, width);
      }
      totals[0] += sum(slope);
      totals[1] += sum(bend);
    });
    return {.slope = sums[0], .bend = sums[1]};
  }

  Matrix hessian() override {
    const Index size = layout_.size;
    const Index entries = layout_.row_size(problem_.table);
    const bool sparse = 4 * entries < size;
    const Values sums =
        rows_.sum(size * size, bent_share() * static_cast<double>(sparse ? entries : size) / 4,
                  [&](Index block, int worker, double* totals) {
                    sparse ? add_sparse_products(block, worker, totals)
                           : add_dense_products(block, worker, totals);
                  });
    Matrix result(size, size);
    std::ranges::copy(sums, result[0]);
    return result;
  }

  Values hessian_diagonal() override {
    return rows_.sum(layout_.size, 1, [&](Index block, int worker, double* totals) {
      for_each_bent(block, worker,
                    [&](const ScaledRows<double>& rows, Index slot, double bend)
                        MLOPT_INLINE_LAMBDA {
                          for_each_entry(rows, slot, [&](Index position, double value) {
                            totals[position] += bend * value * value;
                          });
                        });
    });
  }

  Values hessian_times(const Values& vector) override {
    return rows_.sum(layout_.size, 2, [&](Index block, int worker, double* totals) {
      for_each_bent(
          block, worker,
          [&](const ScaledRows<double>& rows, Index slot, double bend) MLOPT_INLINE_LAMBDA {
            add_rows<1>(rows, layout_, slot, bend * dot_rows<1>(rows, layout_, slot, vector.data()),
                        totals);
          });
    });
  }

  /// The intercept moves with the coefficients' sum, as if its column had a modest size.
  TubeSummary sweep(Values& plane, Random& random) override {
    if (blocks_order_.empty()) prepare_sweeps();
    const Index constant = layout_.positions.back();
    TubeSummary summary;
    random.shuffle(blocks_order_);
    for (const Index block : blocks_order_) {
      const ScaledRows<double>& rows = rows_.rows(block, 0);
      slots_.clear();
      for (Index slot = 0; slot < rows.size(); ++slot) {
        Rest& rest = rests_[rows.number(slot)];
        if (rest.left == 0) slots_.push_back(slot);
        summary.loss += rest.left > 0 ? rest.loss : 0;
        rest.left = std::max(rest.left - 1, 0);
      }
      random.shuffle(slots_);
      for (Index turn = 0; turn < std::ssize(slots_); ++turn) {
        const Index slot = slots_[turn];
        rows.prefetch(slots_[std::min(turn + 2, std::ssize(slots_) - 1)]);
        const Index row = rows.number(slot);
        const double known = known_[row];
        const LossAt<double> at(problem_.loss, dot_rows<1>(rows, layout_, slot, plane.data()),
                                Doubles{targets_[row]});
        const double stiffness = limits_[row] * (rates_[row] + pull_) / over_relaxation;
        const double slope = at.slope_after(Doubles{known}, broadcast(stiffness))[0];
        Rest& rest = rests_[row];
        rest.loss = limits_[row] * at.value()[0];
        rest.left = rest.length = slope == known ? std::min((2 * rest.length) + 1, 15) : 0;
        summary.loss += rest.loss;
        summary.slack += limits_[row] * at.above_tangent(Doubles{known})[0];
        if (slope == known) continue;
        const double amount = limits_[row] * (known - slope);
        const double intercept = plane[constant];
        add_rows<1>(rows, layout_, slot, Doubles{amount}, plane.data());
        plane[constant] = intercept + (pull_ * amount);
        known_[row] = slope;
      }
      check_interrupt();
    }
    slopes_ = known_;
    plane[constant] -= pull_ * inner(limits_, known_);
    return summary;
  }

  TubeSummary certify() override {
    double sides[2] = {};
    for (Index row = 0; row < problem_.table.rows; ++row)
      sides[slopes_[row] > 0 ? 1 : 0] += limits_[row] * std::abs(slopes_[row]);
    // An intercept needs the coefficients to sum to 0. Scaling the heavier side keeps them in
    // bounds.
    const double least = std::min(sides[0], sides[1]);
    const auto share = [&](double side) {
      return layout_.constant != 0 && side > 0 ? least / side : 1;
    };
    return summarise([negative = share(sides[0]), positive = share(sides[1]), this](
                         Index row, const LossAt<double>&) MLOPT_INLINE_LAMBDA {
      const Doubles slopes = load(slopes_.data() + row);
      return slopes > 0 ? positive * slopes : negative * slopes;
    });
  }

  [[nodiscard]] Values coefficients() const override {
    Values result(problem_.table.rows);
    for (Index row = 0; row < problem_.table.rows; ++row)
      result[row] = -limits_[row] * slopes_[row];
    return result;
  }

 private:
  static constexpr Index width_ = lanes_of<double>;
  /// A sweep oversteps each row's optimum, which pays where the rows are correlated.
  static constexpr double over_relaxation = 1.5;

  [[nodiscard]] MLOPT_INLINE Doubles bends(Doubles slopes, double width) const {
    const Loss& loss = problem_.loss;
    const Doubles sizes = magnitude(slopes);
    const Doubles inside =
        sizes < loss.greatest_slope ? broadcast(1 / (width + loss.softness)) : Doubles{};
    if (loss.dead_zone == 0) return inside;
    return sizes > 0 ? inside : Doubles{};
  }

  [[nodiscard]] double bent_share() const {
    Index bent = 0;
    for (const double bend : bends_) bent += bend > 0 ? 1 : 0;
    return static_cast<double>(bent) / static_cast<double>(bends_.size());
  }

  void project(const Values& vector, Values& target) {
    rows_.sum(0, 1, [&](Index block, int worker, double*) {
      const ScaledRows<double>& rows = rows_.rows(block, worker);
      double* const values = target.data() + rows_.blocks().first(block);
      for_each_slot(0, rows.size(), true, [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
        const Doubles dots =
            dot_rows<decltype(together)::value>(rows, layout_, slot, vector.data());
        together == 1 ? store(values + slot, dots[0]) : store(values + slot, dots);
      });
    });
  }

  /// Sets the slopes to `slopes_of(row, loss)`.
  template <class Slopes>
  TubeSummary summarise(const Slopes& slopes_of) {
    const Index size = layout_.size;
    Values sums = rows_.sum(size + 2, 1, [&](Index block, int worker, double* totals) {
      const ScaledRows<double>& rows = rows_.rows(block, worker);
      const Index first = rows_.blocks().first(block);
      Doubles losses{};
      Doubles slack{};
      for (Index row = first; row < first + rows.size(); row += width_) {
        const LossAt<double> at(problem_.loss, load(predictions_.data() + row),
                                load(targets_.data() + row));
        const Doubles slopes = slopes_of(row, at);
        store(slopes_.data() + row, slopes);
        losses += load(limits_.data() + row) * at.value();
        slack += load(limits_.data() + row) * at.above_tangent(slopes);
      }
      for_each_slot(0, rows.size(), true, [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
        const Doubles amounts =
            together == 1
                ? Doubles{limits_[first + slot] * slopes_[first + slot]}
                : load(limits_.data() + first + slot) * load(slopes_.data() + first + slot);
        add_rows<decltype(together)::value>(rows, layout_, slot, amounts, totals);
      });
      totals[size] += sum(losses);
      totals[size + 1] += sum(slack);
    });
    TubeSummary summary{.loss = sums[size], .slack = sums[size + 1], .gradient = std::move(sums)};
    summary.gradient.resize(size);
    return summary;
  }

  template <class Visit>
  MLOPT_INLINE void for_each_bent(Index block, int worker, const Visit& visit) {
    const double* bends = bends_.data() + rows_.blocks().first(block);
    const ScaledRows<double>* rows = nullptr;
    for (Index slot = 0, end = rows_.blocks().length(block); slot < end; slot += width_) {
      for (LaneBits bent = lane_bits(same_bits<Ints>(load(bends + slot) > 0)) & 0x5555U;
           bent != 0;) {
        const Index found = slot + (pop_lane(bent) / 2);
        if (rows == nullptr) rows = &rows_.rows(block, worker);
        visit(*rows, found, bends[found]);
      }
    }
  }

  void add_dense_products(Index block, int worker, double* totals) {
    const Index size = layout_.size;
    Values& dense = dense_[worker];
    dense.resize(rows_.blocks().size * size);
    Index count = 0;
    for_each_bent(block, worker,
                  [&](const ScaledRows<double>& rows, Index slot, double bend) MLOPT_INLINE_LAMBDA {
                    double* const target = dense.data() + (size * count++);
                    std::fill_n(target, size, 0.0);
                    add_rows<1>(rows, layout_, slot, Doubles{std::sqrt(bend)}, target);
                  });
    for (Index top = 0; top < size && count > 0; top += 24) {
      const Index height = std::min<Index>(24, size - top);
      add_transposed_product({dense.data() + top, size}, {dense.data(), size},
                             {.rows = height, .depth = count, .columns = top + height},
                             {totals + (top * size), size});
    }
  }

  void add_sparse_products(Index block, int worker, double* totals) {
    for_each_bent(block, worker,
                  [&](const ScaledRows<double>& rows, Index slot, double bend) MLOPT_INLINE_LAMBDA {
                    for_each_entry(rows, slot,
                                   [&](Index position, double value) MLOPT_INLINE_LAMBDA {
                                     if (value != 0)
                                       add_rows<1>(rows, layout_, slot, Doubles{bend * value},
                                                   totals + (position * layout_.size));
                                   });
                  });
  }

  template <class Visit>
  MLOPT_INLINE void for_each_entry(const ScaledRows<double>& rows, Index slot,
                                   const Visit& visit) const {
    DenseRow<double>{.values = rows.head(slot), .columns = layout_.head_width}.for_each(visit);
    rows.tail(slot).for_each(visit);
  }

  /// Sweeps keep the rows' squared lengths in `rates_`.
  void prepare_sweeps() {
    rests_.resize(problem_.table.rows);
    blocks_order_.resize(rows_.blocks().count());
    std::iota(blocks_order_.begin(), blocks_order_.end(), 0);
    const Index constant = layout_.positions.back();
    const Values total = rows_.sum(1, 1, [&](Index block, int worker, double* totals) {
      const ScaledRows<double>& rows = rows_.rows(block, worker);
      for (Index slot = 0; slot < rows.size(); ++slot)
        totals[0] += rates_[rows.number(slot)] =
            squared_norm(rows.head(slot), constant) + rows.tail(slot).squared_norm();
    });
    pull_ = layout_.constant * 0.01 * total[0] / static_cast<double>(problem_.table.rows);
  }

  const TubeProblem& problem_;
  const Layout& layout_;
  RowBlocks rows_;
  /// One for each row, padded with rows whose limit is 0.
  Values targets_;
  Values limits_;
  Values predictions_;
  Values rates_;
  Values known_;
  Values slopes_;
  Values bends_;
  PerWorker<Values> dense_;
  std::vector<Index> blocks_order_;
  std::vector<Index> slots_;
  /// A row that stays at its bound sits out more and more sweeps.
  struct Rest {
    double loss;
    int length;
    int left;
  };
  std::vector<Rest> rests_;
  double pull_ = 0;
};

MLOPT_KERNELS_END
