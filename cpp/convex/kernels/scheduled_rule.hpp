// The textbook step, with scikit-learn's named schedules, on columns as they are.
#pragma once

#include <algorithm>
#include <cmath>

#include "convex/kernels/losses.hpp"
#include "convex/kernels/step_rows.hpp"
#include "core/buffer.hpp"

MLOPT_KERNELS_BEGIN

/// The plane is `scale_` times the vector, so that its decay costs nothing for each column. The L1
/// penalty is Tsuruoka's cumulative one. The planes' running sum is `scales_ * vector - excess_`.
class ScheduledRule {
 public:
  ScheduledRule(const StochasticProblem& problem, Index number, Learner& learner,
                const EpochOptions& options)
      : problem_(problem),
        number_(number),
        learner_(learner),
        options_(options),
        size_(problem.layout.size),
        constant_(problem.layout.positions.back()),
        ridge_(problem.ridge[problem.layout.positions[0]]),
        lasso_(problem.lasso[problem.layout.positions[0]]),
        vector_(size_),
        intercept_(learner.plane[constant_]),
        excess_(options.average_from > 0 ? size_ : 0),
        first_step_(learner.steps) {
    std::ranges::copy(learner.plane, vector_.data());
    vector_[constant_] = 0;
    if (lasso_ > 0) learner.paid.resize(size_);
    if (options.schedule != Schedule::optimal) return;
    // Bottou's first rate, which suits weights of size alpha^(-1/4).
    const double typical = std::pow(learner.rate, -0.25);
    const double slope = loss_and_slope(broadcast(-typical), broadcast(1.0)).second;
    head_start_ = std::max(1.0, slope) / (typical * learner.rate);
  }

  [[nodiscard]] Index number() const { return number_; }
  [[nodiscard]] double* vector() const { return vector_.data(); }
  [[nodiscard]] static bool together() { return false; }
  [[nodiscard]] static Index rows_until_pause() { return Index{1} << 30; }
  static void prepare(const StepRows& /*examples*/) {}
  static void pause(Index /*rows*/) {}

  template <int Rows>
  MLOPT_INLINE Doubles step(const StepRows& examples, Index slot, Doubles dots) {
    const Doubles targets = load(examples.targets.data() + slot);
    const auto [loss, slope] =
        loss_and_slope((dots * scale_) + intercept_, plane_targets(problem_, number_, targets));
    const double weight =
        plane_weights(problem_, number_, targets, examples.weights_at<1>(slot))[0];
    learner_.steps += 1;
    rate_ = rate();
    const double change = -weight * length(loss, examples.squared_lengths[slot]) * slope;
    loss_ += weight * loss;
    scale_ *= std::max(0.0, 1 - (rate_ * ridge_));
    if (scale_ < 1e-6) absorb_scale();
    if (problem_.intercept) intercept_ += change;
    return Doubles{change * (1 / scale_)};
  }

  template <int Rows>
  MLOPT_INLINE void after(const StepRows& examples, Index slot, Doubles amounts) {
    const bool averaging = options_.average_from > 0 && learner_.steps >= options_.average_from;
    if (averaging)
      add_rows<1>(examples.rows, problem_.layout, slot, amounts * scales_, excess_.data());
    if (lasso_ > 0) {
      learner_.owed += rate_ * lasso_;
      for (Index i = 0; i < constant_; i += lanes_of<double>)
        pay(i, [](const auto* source) { return load(source); });
      if (problem_.layout.has_tail())
        examples.rows.tail(slot).for_each([&](Index column, double) {
          pay(problem_.layout.head_width + column, [](const double* source) { return *source; });
        });
    }
    if (!averaging) return;
    scales_ += scale_;
    intercepts_ += intercept_;
  }

  MeanLoss finish() {
    absorb_scale();
    std::copy_n(vector_.data(), size_, learner_.plane.begin());
    learner_.plane[constant_] = intercept_;
    const double count = learner_.steps - options_.average_from + 1;
    if (options_.average_from > 0 && count > 0) {
      excess_[constant_] = -intercepts_;
      rescale(learner_.average, std::max(first_step_ - options_.average_from + 1, 0.0) / count);
      add_multiple(learner_.average, -1 / count, excess_);
    } else {
      learner_.average = learner_.plane;
    }
    return {.loss = loss_ / static_cast<double>(problem_.table.rows)};
  }

 private:
  [[nodiscard]] MLOPT_INLINE std::pair<double, double> loss_and_slope(Doubles predictions,
                                                                      Doubles targets) const {
    const Loss& loss = problem_.loss;
    return with_loss(loss, predictions, Doubles{}, targets,
                     [&](const auto& shape, Doubles signs) MLOPT_INLINE_LAMBDA {
                       return std::pair{shape.value(loss.softness)[0],
                                        (signs * shape.slope(loss.softness))[0]};
                     });
  }

  [[nodiscard]] MLOPT_INLINE double rate() const {
    if (options_.schedule == Schedule::optimal)
      return 1 / (learner_.rate * (head_start_ + learner_.steps - 1));
    if (options_.schedule != Schedule::inverse_scaling) return learner_.rate;
    return learner_.rate / (options_.power == 0.25 ? std::sqrt(std::sqrt(learner_.steps))
                                                   : std::pow(learner_.steps, options_.power));
  }

  [[nodiscard]] MLOPT_INLINE double length(double loss, double squared_length) const {
    if (options_.schedule == Schedule::passive_aggressive_1)
      return squared_length > 0 ? std::min(rate_, loss / squared_length) : 0;
    if (options_.schedule == Schedule::passive_aggressive_2)
      return loss / (squared_length + (0.5 / rate_));
    return rate_;
  }

  /// Moves coordinates towards 0 by what they still owe, and never past it.
  template <class Read>
  MLOPT_INLINE void pay(Index i, const Read& read) {
    const auto before = read(vector_.data() + i);
    const auto paid = read(learner_.paid.data() + i);
    const decltype(before) zero{};
    const double inverse = 1 / scale_;
    const auto fallen = max(zero, before - ((learner_.owed + paid) * inverse));
    const auto risen = min(zero, before + ((learner_.owed - paid) * inverse));
    const auto after = (before > 0 ? fallen : zero) + (before < 0 ? risen : zero);
    store(vector_.data() + i, after);
    store(learner_.paid.data() + i, paid + (scale_ * (after - before)));
    if (!excess_.empty())
      store(excess_.data() + i, read(excess_.data() + i) + (scales_ * (after - before)));
  }

  void absorb_scale() {
    for (Index i = 0; i < std::ssize(excess_); ++i) excess_[i] -= scales_ * vector_[i];
    for (Index i = 0; i < size_; ++i) vector_[i] *= scale_;
    learner_.decay *= scale_;
    scale_ = 1;
    scales_ = 0;
  }

  const StochasticProblem& problem_;
  Index number_;
  Learner& learner_;
  const EpochOptions& options_;
  Index size_;
  Index constant_;
  double ridge_;
  double lasso_;
  Buffer<double> vector_;
  double scale_ = 1;
  double intercept_;
  Values excess_;
  double scales_ = 0;
  double intercepts_ = 0;
  double first_step_;
  double head_start_ = 0;
  double rate_ = 0;
  double loss_ = 0;
};

MLOPT_KERNELS_END
