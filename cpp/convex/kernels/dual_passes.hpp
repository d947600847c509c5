// Dual coordinate descent on rows in memory (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
#pragma once

#include <algorithm>
#include <vector>

#include "convex/kernels/stripes.hpp"

MLOPT_KERNELS_BEGIN

/// The coefficients are -sum(c u x) / ridge for the slopes u, and a step makes one row's slope the
/// best. An intercept needs sum(c u) = 0, which the method of multipliers enforces: within a sweep
/// it moves with that sum, as the coefficient of a modest constant column would, and after each
/// sweep it takes the whole sum once more.
class MemoryDualPasses final : public DualPasses {
 public:
  MemoryDualPasses(const Examples& examples, const Objective& objective, PassOptions options)
      : stripes_(examples, objective),
        keep_slopes_(options.keep_slopes),
        constant_(examples.layout->positions.back()),
        model_(1, examples.layout->size),
        slopes_(examples.table.rows + Batch::width),
        states_(examples.table.rows) {
    const Index capacity = stripes_.batch_rows();
    const Values total = stripes_.sum(1, stripes_.row_cycles(), capacity,
                                      [&](Batch& batch, Index first, Index end, double* sum) {
                                        batch.load_run(first, std::min(capacity, end - first));
                                        for (Index slot = 0; slot < batch.size; ++slot) {
                                          *sum += states_[first + slot].squared_length =
                                              squared_norm(batch.rows.head(slot), constant_) +
                                              batch.rows.tail(slot).squared_norm();
                                        }
                                        return first + batch.size;
                                      });
    if (!std::isfinite(total[0])) {
      require_finite(examples.table, 0, examples.table.rows);
      reject_overflow();
    }
    if (objective.intercept)
      squared_constant_ = 0.01 * total[0] / static_cast<double>(stripes_.rows());
  }

  LossTotals sweep(Random& random) override {
    LossTotals totals;
    order_.clear();
    for (Index row = 0; row < stripes_.rows(); ++row) {
      RowState& state = states_[row];
      if (state.rest_left == 0) order_.push_back(row);
      totals.loss += state.rest_left > 0 ? state.loss : 0;
      state.rest_left = std::max(state.rest_left - 1, 0);
    }
    random.shuffle(order_);
    const Blocks runs{.total = std::ssize(order_), .size = stripes_.batch_rows()};
    Batch& batch = stripes_.batch(0, runs.size);
    for (Index run = 0; run < runs.count(); ++run) {
      batch.load_rows(std::span(order_).subspan(runs.first(run), runs.length(run)));
      for (Index slot = 0; slot < batch.size; ++slot) step(batch, slot, totals);
      if (run % 256 == 255) check_interrupt();
    }
    model_[0][constant_] += squared_constant_ * imbalance_;
    return totals;
  }

  [[nodiscard]] Values model() const override { return stripes_.unpacked(model_[0], 1); }

  [[nodiscard]] double penalty() const override {
    const Index after = constant_ + 1;
    return stripes_.objective().penalty.ridge / 2 *
           (squared_norm(model_[0], constant_) +
            squared_norm(model_[0] + after, model_.columns() - after));
  }

  LossSummary evaluate(const Values& shares) override {
    return stripes_.summarise(
        model_, keep_slopes_, [&](Batch& batch, Index first, LossTotals& totals, double* flows) {
          batch.predict({}, batch.changes);
          SeparableLoss::differentiate_with(batch, &slopes_[first], shares, totals, flows);
        });
  }

 private:
  /// A step goes past its row's optimum, which pays where the rows are correlated.
  static constexpr double over_relaxation = 1.5;

  /// A row whose slope stays at a bound sits out more and more sweeps.
  struct RowState {
    double squared_length = 0;
    double loss = 0;
    int rest_length = 0;
    int rest_left = 0;
  };

  MLOPT_INLINE void step(const Batch& batch, Index slot, LossTotals& totals) {
    const Objective& objective = stripes_.objective();
    const Layout& layout = stripes_.layout();
    const Index ahead = std::min(slot + 3, batch.size - 1);
    batch.rows.prefetch(ahead);
    __builtin_prefetch(&states_[batch.rows.number(ahead)]);
    __builtin_prefetch(&slopes_[batch.rows.number(ahead)]);
    RowState& state = states_[batch.rows.number(slot)];
    double& slope = slopes_[batch.rows.number(slot)];
    const double weight = batch.weights[slot];
    const double sign = objective.loss.classifies ? batch.targets[slot] : 1;
    const double target =
        objective.loss.classifies ? sign * objective.loss.anchor : batch.targets[slot];
    const Doubles miss =
        dot_rows<1>(batch.rows, layout, slot, model_[0]) - (target - objective.offset);
    const PiecewiseLoss<double> shape(objective.loss, sign * miss, Doubles{});
    const double rate = weight / objective.penalty.ridge;
    const double reach = rate * (state.squared_length + squared_constant_) / over_relaxation;
    const double change = shape.slope_after(broadcast(slope), broadcast(reach))[0] - slope;

    const Doubles value = shape.value(objective.loss.softness);
    totals.loss += state.loss = weight * value[0];
    totals.slack += weight * above_tangent(shape, value, broadcast(slope))[0];
    state.rest_left = state.rest_length =
        change == 0 ? std::min((2 * state.rest_length) + 1, 15) : 0;
    if (change == 0) return;
    const double amount = -rate * sign * change;
    const double intercept = model_[0][constant_];
    add_rows<1>(batch.rows, layout, slot, Doubles{amount}, model_[0]);
    model_[0][constant_] = intercept + (squared_constant_ * amount);
    imbalance_ += amount;
    slope += change;
  }

  Stripes stripes_;
  bool keep_slopes_;
  Index constant_;
  Matrix model_;
  /// With respect to the residuals.
  Values slopes_;
  std::vector<RowState> states_;
  std::vector<Index> order_;
  double squared_constant_ = 0;
  /// -sum(c u) / ridge.
  double imbalance_ = 0;
};

MLOPT_KERNELS_END
