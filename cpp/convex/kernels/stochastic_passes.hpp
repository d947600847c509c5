// The provider of the passes of stochastic gradient descent for rows in memory.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include "convex/kernels/epoch.hpp"
#include "convex/kernels/implicit_rule.hpp"
#include "convex/kernels/scheduled_rule.hpp"
#include "core/interrupt.hpp"

MLOPT_KERNELS_BEGIN

class MemoryStochasticPasses final : public StochasticPasses {
 public:
  explicit MemoryStochasticPasses(const StochasticProblem& problem)
      : problem_(problem),
        rows_(problem.table.rows),
        row_size_(problem.layout.row_size(problem.table)) {}

  std::vector<MeanLoss> epoch(std::vector<Learner>& learners, const EpochOptions& options,
                              Random& random) override {
    const bool implicit = !options.named();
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

  [[nodiscard]] MeanLoss evaluate_constant(Index plane, double prediction) const override {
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
      with_loss(problem_.loss, broadcast(prediction), Doubles{},
                plane_targets(problem_, plane, targets),
                [&](const auto& shape, Doubles) MLOPT_INLINE_LAMBDA {
                  const Doubles slopes = shape.slope(problem_.loss.softness);
                  losses += weights * shape.value(problem_.loss.softness);
                  squares += weights * slopes * slopes;
                });
    });
    const double share = problem_.weight_factor / static_cast<double>(rows_);
    return {.loss = share * sum(losses), .squared_slope = share * sum(squares)};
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
  static std::vector<MeanLoss> finish(const Rules<Rule>& rules,
                                      const std::vector<Learner>& learners) {
    std::vector<MeanLoss> summaries(learners.size());
    for (const auto& rule : rules) {
      const MeanLoss part = rule->finish();
      summaries[rule->number()].loss += part.loss;
      summaries[rule->number()].squared_slope += part.squared_slope;
    }
    return summaries;
  }

  const StochasticProblem& problem_;
  Index rows_;
  Index row_size_;
  std::optional<Epoch> epoch_;
  std::vector<SlopeMemory> memories_;
};

MLOPT_KERNELS_END
