// The epoch loop, and two ways to spread it over threads. Neither depends on how many there are.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "convex/kernels/step_rows.hpp"
#include "core/interrupt.hpp"
#include "core/read_ahead.hpp"
#include "design/row_order.hpp"

MLOPT_KERNELS_BEGIN

template <class Rule>
using Rules = std::vector<std::unique_ptr<Rule>>;

class Epoch {
 public:
  Epoch(const StochasticProblem& problem, bool shuffle, bool with_lengths)
      : problem_(problem),
        with_lengths_(with_lengths),
        order_(problem.table.rows, shuffle && problem.table.rows >= 8192 ? 8 : 1),
        row_size_(problem.layout.row_size(problem.table)),
        part_rows_(std::clamp<Index>(8192 / row_size_ / 8 * 8, row_size_ > 2048 ? 8 : 32, 512)),
        runs_{.total = order_.runs(), .size = part_rows_ / order_.run_length()},
        parts_(runs_.count() + (order_.rest() > 0 ? 1 : 0)) {}

  void shuffle(Random& random) { order_.shuffle(random); }

  /// Each rule takes all the rows in turn. Meanwhile other threads pack the next ones.
  template <class Rule>
  void run_in_sequence(Rules<Rule>& rules) {
    const Blocks blocks{.total = parts_, .size = parts_in_block};
    const auto buffer = [&](Index part) -> StepRows& {
      return buffers_[part % (2 * parts_in_block)];
    };
    const Index rows = problem_.table.rows;
    for (Index block = 0; block <= blocks.count(); ++block) {
      const Index learning = block > 0 ? std::ssize(rules) : 0;
      const Index packing = block < blocks.count() ? blocks.length(block) : 0;
      const Index shared =
          rows < 4096 && learning < 2 ? 0 : std::min(rows, parts_in_block * part_rows_);
      parallel_for(learning + packing, cycles(shared, learning), [&](Index task, int worker) {
        if (task >= learning) {
          const Index part = blocks.first(block) + task - learning;
          plan(part, own_[worker].ahead);
          own_[worker].ahead.fetch(256);
          pack(part, buffer(part));
          return;
        }
        for (Index part = blocks.first(block - 1); part < blocks.end(block - 1); ++part)
          take_steps(*rules[task], buffer(part), nullptr);
      });
    }
  }

  /// Each plane has `shards` consecutive rules, which share the rows and merge after each round.
  template <class Rule>
  void run_in_shards(Rules<Rule>& rules, Index shards) {
    const Index least = divide_up(std::max<Index>(2 * rules[0]->period(), 256), part_rows_);
    const Index count = std::clamp<Index>(parts_ / (shards * least), 1, 32);
    for (Index round = 0; round < count; ++round) {
      parallel_for(shards, cycles(problem_.table.rows / count, 1), [&](Index shard, int worker) {
        const auto start = [&](Index next) {
          return parts_ * ((round * shards) + shard + next) / (count * shards);
        };
        for (Index part = start(0); part < start(1); ++part) {
          auto& [examples, ahead] = own_[worker];
          pack(part, examples);
          plan(part + 1, ahead);
          for (Index i = shard; i < std::ssize(rules); i += shards)
            take_steps(*rules[i], examples, &ahead);
          if (part % 16 == 0) check_interrupt();
        }
        for (Index i = shard; i < std::ssize(rules); i += shards) rules[i]->settle();
      });
      for (Index i = 0; i < std::ssize(rules); i += shards)
        Rule::merge({rules.data() + i, static_cast<std::size_t>(shards)});
    }
  }

 private:
  static constexpr Index parts_in_block = 4;

  [[nodiscard]] double cycles(Index rows, Index planes) const {
    return static_cast<double>(rows * (40 + row_size_) * (1 + planes)) / 2;
  }

  void plan(Index part, ReadAhead& ahead) const {
    ahead.clear();
    const Index shuffled = order_.rest() > 0 ? part - 1 : part;
    const Index length = order_.run_length();
    if (shuffled < 0 || part >= parts_ || length == 1) return;
    for (Index run = runs_.first(shuffled); run < runs_.end(shuffled); ++run) {
      ahead.add_rows(problem_.table, order_.start(run), length);
      ahead.add(problem_.targets + order_.start(run), 8 * length);
      if (problem_.weights.values != nullptr)
        ahead.add(problem_.weights.values + order_.start(run), 8 * length);
      if (problem_.table.sparse() && run + runs_.size < order_.runs())
        __builtin_prefetch(problem_.table.row_starts + order_.start(run + runs_.size));
    }
  }

  /// The rows that fill no run come first.
  void pack(Index part, StepRows& examples) const {
    const Index rows = problem_.table.rows;
    examples.reserve(std::min(part_rows_, rows), problem_.layout);
    const Index shuffled = order_.rest() > 0 ? part - 1 : part;
    if (shuffled < 0) {
      examples.rows.load(problem_.table, problem_.layout, rows - order_.rest(), order_.rest());
    } else {
      examples.rows.load_runs(problem_.table, problem_.layout,
                              order_.starts(runs_.first(shuffled), runs_.length(shuffled)),
                              order_.run_length());
    }
    examples.complete(problem_, with_lengths_);
  }

  template <class Rule>
  [[gnu::noinline]] void take_steps(Rule& rule, const StepRows& examples, ReadAhead* ahead) const {
    const Layout& layout = problem_.layout;
    double* const vector = rule.vector();
    rule.prepare(examples);
    const Index lines = ahead != nullptr ? ahead->share(examples.rows.size()) : 0;
    for (Index first = 0; first < examples.rows.size();) {
      const Index end = std::min(examples.rows.size(), first + rule.rows_until_pause());
      for_each_slot(first, end, rule.together(),
                    [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
                      constexpr int rows = decltype(together)::value;
                      if (lines > 0) ahead->fetch(divide_up(rows * lines, 2));
                      const Doubles amounts = rule.template step<rows>(
                          examples, slot, dot_rows<rows>(examples.rows, layout, slot, vector));
                      if (lines > 0) ahead->fetch(divide_up(rows * lines, 2));
                      add_rows<rows>(examples.rows, layout, slot, amounts, vector);
                      rule.template after<rows>(examples, slot, amounts);
                    });
      rule.pause(end - first);
      first = end;
    }
  }

  const StochasticProblem& problem_;
  bool with_lengths_;
  RowOrder order_;
  Index row_size_;
  Index part_rows_;
  /// The runs of each part.
  Blocks runs_;
  Index parts_;
  StepRows buffers_[2 * parts_in_block];
  struct Scratch {
    StepRows examples;
    ReadAhead ahead;
  };
  PerWorker<Scratch> own_;
};

MLOPT_KERNELS_END
