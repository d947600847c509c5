// The default step: implicit, so that no row can throw the plane, and corrected by the row's last
// slope.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "convex/kernels/losses.hpp"
#include "convex/kernels/step_rows.hpp"
#include "core/matrix.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

/// What variance reduction remembers of a plane.
struct SlopeMemory {
  Values slopes;
  /// The weighted mean of the rows times their slopes.
  Values mean;
  bool filled = false;
};

/// A row moves only its own entries. The penalty and the remembered mean move all coordinates, so
/// they are applied in lumps, just often enough to cost little beside the rows.
///
/// Several rules can share an epoch's rows. Each then counts a row as many times as there are
/// rules, and `merge` takes their mean.
class ImplicitRule {
 public:
  /// `memory` is null for a stream, which is not shared.
  ImplicitRule(const StochasticProblem& problem, Index number, Learner& learner,
               SlopeMemory* memory, Index shards)
      : problem_(problem),
        number_(number),
        learner_(learner),
        memory_(memory),
        state_(4, problem.layout.size),
        squared_length_(mean_squared_length(problem)),
        offset_((1 - problem.layout.constant) * learner.plane[problem.layout.positions.back()]),
        shards_(static_cast<double>(shards)),
        rate_(learner.rate * shards_) {
    const Index entries = problem.layout.head_width +
                          (problem.layout.has_tail() ? problem.table.values_per_row() : 0);
    const Index rows = problem.table.rows;
    period_ = round_up(std::max(std::min(8 * problem.layout.size / entries, rows / 8),
                                std::min<Index>(1 + (rows / 256), 64)),
                       8);
    state_.set_row(plane, learner.plane.data());
    state_.set_row(anchor, learner.plane.data());
    state_.set_row(average, learner.average.data());
    if (memory != nullptr) state_.set_row(mean, memory->mean.data());
    if (memory == nullptr) choose_streaming_rate();
  }

  [[nodiscard]] Index number() const { return number_; }
  [[nodiscard]] double* vector() { return state_[plane]; }
  /// Short steps hardly affect each other, so a vector of rows can take them at once. That damps
  /// each more, which in a stream is a bias.
  [[nodiscard]] bool together() const {
    return rate_ * learner_.curvature * squared_length_ * lanes_of<double> <
           (memory_ != nullptr ? 0.6 : 0.1);
  }
  [[nodiscard]] Index rows_until_pause() const { return period_ - waiting_; }
  [[nodiscard]] Index period() const { return period_; }

  void prepare(const StepRows& examples) const {
    for (Index slot = 0; memory_ != nullptr && slot < examples.rows.size(); ++slot)
      __builtin_prefetch(memory_->slopes.data() + examples.rows.number(slot));
  }

  /// Returns what the rows are multiplied by.
  template <int Rows>
  MLOPT_INLINE Doubles step(const StepRows& examples, Index slot, Doubles dots) {
    const Doubles targets = load(examples.targets.data() + slot);
    const Doubles weights =
        plane_weights(problem_, number_, targets, examples.weights_at<Rows>(slot));
    const Doubles coded = plane_targets(problem_, number_, targets);
    const double softness = problem_.loss.softness;
    const Doubles known =
        recalls() ? values_at<Rows>(memory_->slopes.data(), examples.rows, slot) : Doubles{};
    const Doubles rates = rate_ * weights;
    const Doubles reach = rates * Rows * load(examples.squared_lengths.data() + slot);
    const Doubles slopes = with_loss(problem_.loss, dots + offset_, Doubles{}, coded,
                                     [&](const auto& shape, Doubles signs) MLOPT_INLINE_LAMBDA {
                                       losses_ += weights * shape.value(softness);
                                       squared_slopes_ +=
                                           weights * shape.slope(softness) * shape.slope(softness);
                                       return signs * shape.slope_after(signs * known, reach);
                                     });
    if (memory_ != nullptr) {
      MLOPT_UNROLL
      for (Index i = 0; i < Rows; ++i) memory_->slopes[examples.rows.number(slot + i)] = slopes[i];
    } else {
      const Doubles averaged =
          dot_rows<Rows>(examples.rows, problem_.layout, slot, state_[average]);
      add_average_loss(averaged, coded, weights);
    }
    return rates * (known - slopes);
  }

  template <int Rows>
  void after(const StepRows& /*examples*/, Index /*slot*/, Doubles /*amounts*/) {}

  void pause(Index rows) {
    waiting_ += rows;
    if (waiting_ == period_) settle();
  }

  /// Applies the lump for the rows since the last one.
  void settle() {
    if (waiting_ == 0) return;
    const auto rows = static_cast<double>(waiting_);
    waiting_ = 0;
    seen_ += rows;
    if (memory_ == nullptr) follow_drift(rows);
    // The average favours later planes: within this epoch or, for a stream, among all.
    const double share =
        std::min(1.0, memory_ != nullptr ? 1.5 * rows / seen_ : 3 * rows / learner_.age);
    const double span = rate_ * rows;
    const double drift = recalls() ? span : 0;
    const double unit = shards_ / (rate_ * static_cast<double>(problem_.table.rows));
    double* const state[] = {state_[plane], state_[anchor], state_[mean], state_[average]};
    const double* ridge = problem_.ridge.data();
    const double* lasso = problem_.lasso.data();
    for (Index i = 0, size = problem_.layout.size; i < size; i += lanes_of<double>) {
      const Doubles slope =
          load(state[mean] + i) + ((load(state[anchor] + i) - load(state[plane] + i)) * unit);
      const Doubles moved = load(state[plane] + i) - (drift * slope);
      const Doubles limit = span * load(lasso + i);
      const Doubles values =
          (moved - min(max(moved, -limit), limit)) / (1 + (span * load(ridge + i)));
      store(state[mean] + i, slope);
      store(state[plane] + i, values);
      store(state[anchor] + i, values);
      store(state[average] + i,
            load(state[average] + i) + (share * (values - load(state[average] + i))));
    }
    if (memory_ == nullptr) choose_streaming_rate();
  }

  /// All of them have settled.
  static void merge(std::span<std::unique_ptr<ImplicitRule>> rules) {
    const double share = 1 / static_cast<double>(rules.size());
    parallel_ranges(4 * rules[0]->state_.columns() / 8, 16 * std::ssize(rules),
                    [&](Index first, Index end) {
                      for (Index i = 8 * first; i < 8 * end; i += lanes_of<double>) {
                        Doubles total{};
                        for (const auto& rule : rules) total += load(rule->state_[0] + i);
                        for (const auto& rule : rules) store(rule->state_[0] + i, total * share);
                      }
                    });
  }

  /// Returns this rule's part of the summary.
  MeanLoss finish() {
    settle();
    std::copy_n(state_[plane], state_.columns(), learner_.plane.begin());
    std::copy_n(state_[average], state_.columns(), learner_.average.begin());
    learner_.steps += seen_;
    if (memory_ != nullptr) {
      learner_.age += seen_;
      std::copy_n(state_[mean], state_.columns(), memory_->mean.begin());
      memory_->filled = true;
    }
    const auto rows = static_cast<double>(problem_.table.rows);
    return {.loss = sum(losses_) / rows, .squared_slope = sum(squared_slopes_) / rows};
  }

 private:
  /// The rows of `state_`. The anchor is the plane after the last lump.
  static constexpr Index plane = 0;
  static constexpr Index anchor = 1;
  static constexpr Index mean = 2;
  static constexpr Index average = 3;

  [[nodiscard]] bool recalls() const { return memory_ != nullptr && memory_->filled; }

  [[gnu::noinline]] void add_average_loss(Doubles dots, Doubles targets, Doubles weights) {
    with_loss(problem_.loss, dots + offset_, Doubles{}, targets,
              [&](const auto& shape, Doubles) MLOPT_INLINE_LAMBDA {
                average_loss_ += sum(weights * shape.value(problem_.loss.softness));
              });
  }

  /// On a steady stream the average predicts new rows better than the iterate does. Where it does
  /// worse, the past has ceased to hold, and the age falls: steps grow, and the average forgets.
  /// This is Page's cumulative sum test, with the logarithm of the age as its sum.
  void follow_drift(double rows) {
    constexpr double response = 0.1;
    const double loss = sum(losses_) - std::exchange(loss_at_last_lump_, sum(losses_));
    const double lag = std::exchange(average_loss_, 0) - loss;
    double& typical = learner_.typical_loss;
    // Bounds keep one wild row from counting for more than a few ordinary ones.
    const double evidence = typical > 0 ? std::clamp(lag / typical, -2 - rows, 2 + rows) : 0;
    const double recent = typical > 0 ? std::min(loss / rows, 20 * typical) : loss / rows;
    typical += (recent - typical) * rows / std::min(learner_.steps + seen_, rows + 200);
    learner_.age =
        std::min((learner_.age * std::exp(-response * evidence)) + rows, learner_.steps + seen_);
  }

  void choose_streaming_rate() {
    const double rows = seen_ - rated_;
    const double steps = learner_.age;
    if (rows >= steps / 16 || seen_ == static_cast<double>(problem_.table.rows)) {
      const double loss = sum(losses_) - rated_loss_;
      const double squares = sum(squared_slopes_) - rated_squares_;
      if (loss > 0 && squares > 0) {
        const double curvature = problem_.mean_weights[number_] * squares / (2 * loss);
        learner_.curvature *=
            std::pow(curvature / learner_.curvature, rows / (rows + 30 + (steps / 4)));
      }
      rated_ = seen_;
      rated_loss_ += loss;
      rated_squares_ += squares;
    }
    // A young stream starts gently, and one that drifts has no cause to.
    const double trusted = (steps + 1) / (learner_.steps + seen_ + 1);
    rate_ = 2 * implicit_rate(learner_.curvature, steps + (4 * squared_length_ * trusted),
                              squared_length_);
  }

  Doubles losses_{};
  Doubles squared_slopes_{};
  const StochasticProblem& problem_;
  Index number_;
  Learner& learner_;
  SlopeMemory* memory_;
  Matrix state_;
  double squared_length_;
  /// An intercept that was given, and is not fitted.
  double offset_;
  double shards_;
  double rate_;
  Index period_ = 0;
  Index waiting_ = 0;
  double seen_ = 0;
  /// The rows and sums when a stream's curvature was last updated.
  double rated_ = 0;
  double rated_loss_ = 0;
  double rated_squares_ = 0;
  /// A stream's losses since the last lump: the iterate's by difference, and the average's.
  double loss_at_last_lump_ = 0;
  double average_loss_ = 0;
};

MLOPT_KERNELS_END
