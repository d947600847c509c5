// The provider of the passes of stochastic gradient descent for rows in memory.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include "core/interrupt.hpp"
#include "descent/kernels/epoch.hpp"
#include "descent/kernels/implicit_rule.hpp"
#include "descent/kernels/scheduled_rule.hpp"

MLOPT_KERNELS_BEGIN

class MemoryPlanePasses final : public PlanePasses {
 public:
  explicit MemoryPlanePasses(const PlaneProblem& problem)
      : problem_(problem),
        rows_(problem.table.rows),
        row_size_(problem.layout.row_size(problem.table)) {}

  std::vector<PlaneSummary> epoch(std::vector<Learner>& learners, const EpochOptions& options,
                                  Random& random) override {
    const bool implicit = options.schedule <= Schedule::streaming;
    if (!epoch_)
      epoch_.emplace(problem_, options.shuffle,
                     implicit || options.schedule >= Schedule::passive_aggressive_1);
    if (options.shuffle) epoch_->shuffle(random);
    if (!implicit) {
      Rules<ScheduledRule> rules = make_rules<ScheduledRule>(learners, 1, [&](Index number) {
        return std::make_unique<ScheduledRule>(problem_, number, learners[number], options);
      });
      epoch_->run_in_sequence(rules);
      return finish(rules, learners);
    }
    const bool remembers = options.schedule == Schedule::variance_reduced;
    while (remembers && memories_.size() < learners.size())
      memories_.push_back({.slopes = Values(rows_), .mean = Values(problem_.layout.size)});
    const Index shards = remembers && options.shuffle && learners.size() < 4 ? shard_count() : 1;
    Rules<ImplicitRule> rules = make_rules<ImplicitRule>(learners, shards, [&](Index number) {
      return std::make_unique<ImplicitRule>(problem_, number, learners[number],
                                            remembers ? &memories_[number] : nullptr, shards);
    });
    shards > 1 ? epoch_->run_in_shards(rules, shards) : epoch_->run_in_sequence(rules);
    return finish(rules, learners);
  }

  std::vector<PlaneSummary> evaluate(const std::vector<const Values*>& planes) override {
    const Index count = std::ssize(planes);
    const Index copies =
        std::clamp<Index>(rows_ * row_size_ / (16 * problem_.layout.size) / 8, 1, 8) * 2;
    const Blocks stripes{.total = rows_, .size = round_up(divide_up(rows_, copies), 8)};
    std::vector<std::vector<PlaneSummary>> sums(stripes.count(), std::vector<PlaneSummary>(count));
    parallel_for(stripes.count(), static_cast<double>(rows_ * (40 + row_size_) * (1 + count)) / 2,
                 [&](Index stripe, int worker) {
                   Examples& examples = scratch_[worker];
                   const Index together = std::clamp<Index>(2048 / row_size_ / 8 * 8, 8, 128);
                   examples.reserve(together, problem_.layout);
                   for (Index row = stripes.first(stripe); row < stripes.end(stripe);
                        row += together) {
                     examples.rows.load(problem_.table, problem_.layout, row,
                                        std::min(together, stripes.end(stripe) - row));
                     examples.complete(problem_, false);
                     for (Index number = 0; number < count; ++number) {
                       if (planes[number] != nullptr)
                         add_summary(examples, number, *planes[number], sums[stripe][number]);
                     }
                     if (row / together % 64 == 0) check_interrupt();
                   }
                 });
    std::vector<PlaneSummary> totals(count);
    const double share = 1 / static_cast<double>(rows_);
    for (Index number = 0; number < count; ++number) {
      if (planes[number] == nullptr) continue;
      PlaneSummary& total = totals[number];
      total.gradient.resize(problem_.layout.size);
      for (const auto& stripe : sums) {
        total.loss += share * stripe[number].loss;
        total.mean_slope += share * stripe[number].mean_slope;
        total.squared_slope += share * stripe[number].squared_slope;
        total.slack += share * stripe[number].slack;
        add_multiple(total.gradient, share, stripe[number].gradient);
      }
    }
    return totals;
  }

  [[nodiscard]] PlaneSummary evaluate_constant(Index plane, double prediction) const override {
    Doubles losses{};
    Doubles squares{};
    for_each_slot(0, rows_, true, [&](auto together, Index row) MLOPT_INLINE_LAMBDA {
      Doubles targets{};
      Doubles weights{};
      for (Index i = 0; i < together; ++i) {
        targets[i] = problem_.targets[row + i];
        weights[i] = problem_.weights[row + i];
      }
      weights = plane_weights(problem_, plane, targets, weights);
      const LossAt<double> at(problem_.loss, broadcast(prediction),
                              plane_targets(problem_, plane, targets));
      losses += weights * at.value();
      squares += weights * at.slope() * at.slope();
    });
    const double share = problem_.weight_factor / static_cast<double>(rows_);
    return {.loss = share * sum(losses), .squared_slope = share * sum(squares), .gradient = {}};
  }

 private:
  /// Sharing lengthens each rule's steps, which only many rows make harmless.
  [[nodiscard]] Index shard_count() const {
    if (rows_ * row_size_ < 200'000) return 1;
    const double slack = std::sqrt(static_cast<double>(rows_) / mean_squared_length(problem_));
    const Index affordable = rows_ * row_size_ / (1024 * problem_.layout.size);
    return static_cast<Index>(std::bit_floor(static_cast<unsigned>(
        std::clamp<Index>(std::min(static_cast<Index>(slack / 32), affordable), 2, 8))));
  }

  template <class Rule, class Make>
  static Rules<Rule> make_rules(const std::vector<Learner>& learners, Index shards,
                                const Make& make) {
    Rules<Rule> rules;
    for (Index i = 0; i < shards * std::ssize(learners); ++i) {
      if (learners[i / shards].active) rules.push_back(make(i / shards));
    }
    return rules;
  }

  template <class Rule>
  static std::vector<PlaneSummary> finish(const Rules<Rule>& rules,
                                          const std::vector<Learner>& learners) {
    std::vector<PlaneSummary> summaries(learners.size());
    for (const auto& rule : rules) {
      const PlaneSummary part = rule->finish();
      summaries[rule->number()].loss += part.loss;
      summaries[rule->number()].squared_slope += part.squared_slope;
    }
    return summaries;
  }

  [[gnu::noinline]] void add_summary(const Examples& examples, Index number, const Values& plane,
                                     PlaneSummary& summary) const {
    const Layout& layout = problem_.layout;
    summary.gradient.resize(layout.size);
    const bool recalls = !problem_.loss.smooth() && !memories_.empty();
    Doubles losses{};
    Doubles squares{};
    Doubles slack{};
    Doubles level{};
    // Rows that are packed without their constant still have an intercept.
    const double offset = (1 - layout.constant) * plane[layout.positions.back()];
    double amounts[128 + 8];
    for_each_slot(0, examples.rows.size(), true,
                  [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
                    store(amounts + slot, offset + dot_rows<decltype(together)::value>(
                                                       examples.rows, layout, slot, plane.data()));
                  });
    for_each_slot(
        0, examples.rows.size(), true, [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
          constexpr int rows = decltype(together)::value;
          const Doubles targets = load(examples.targets.data() + slot);
          const Doubles weights =
              plane_weights(problem_, number, targets, examples.weights_at<rows>(slot));
          const LossAt<double> at(problem_.loss,
                                  rows == 1 ? Doubles{amounts[slot]} : load(amounts + slot),
                                  plane_targets(problem_, number, targets));
          const Doubles slopes =
              recalls ? values_at<rows>(memories_[number].slopes.data(), examples.rows, slot)
                      : at.slope();
          losses += weights * at.value();
          level += weights * slopes;
          squares += weights * slopes * slopes;
          if (recalls) slack += weights * at.above_tangent(slopes);
          add_rows<rows>(examples.rows, layout, slot, weights * slopes, summary.gradient.data());
        });
    summary.loss += sum(losses);
    summary.squared_slope += sum(squares);
    summary.mean_slope += sum(level);
    summary.slack += sum(slack);
  }

  const PlaneProblem& problem_;
  Index rows_;
  Index row_size_;
  std::optional<Epoch> epoch_;
  std::vector<SlopeMemory> memories_;
  PerWorker<Examples> scratch_;
};

MLOPT_KERNELS_END
