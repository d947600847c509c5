#include "descent/stochastic_descent.hpp"

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "descent/gap.hpp"

namespace mlopt {
namespace {

/// What the driver knows of one plane.
struct Record {
  Values best;
  /// At `best`, or estimated from an epoch's own losses if `measured` is false.
  double objective = HUGE_VAL;
  double gap = HUGE_VAL;
  bool measured = false;
  /// Of the best constant prediction that was at hand.
  double baseline = 0;
  /// The least objective after each epoch.
  Values history;
  /// The last plane that was measured, and the loss's gradient there.
  Values plane;
  Values gradient;
  double last = HUGE_VAL;
  double caution = 1;
  Patience patience;
};

/// No direction is flatter than the penalty makes it. At this rate an epoch about forgets its
/// start, and longer steps only swing further. The columns' penalties count by their geometric
/// mean.
double greatest_rate(const PlaneProblem& problem) {
  double logarithms = 0;
  double total = 0;
  for (Index i = 0; i < std::ssize(problem.ridge); ++i) {
    if (problem.variances[i] == 0) continue;
    if (problem.ridge[i] == 0) return HUGE_VAL;
    logarithms += problem.variances[i] * std::log(problem.ridge[i]);
    total += problem.variances[i];
  }
  if (total == 0) return HUGE_VAL;
  return (problem.loss.smooth() ? 2 : 1) * std::exp(-logarithms / total) /
         static_cast<double>(problem.table.rows);
}

class StochasticDescent {
 public:
  StochasticDescent(const PlaneProblem& problem, PlanePasses& passes,
                    std::vector<Learner>& learners, const StochasticOptions& options)
      : problem_(problem),
        passes_(passes),
        learners_(learners),
        options_(options),
        records_(learners.size()),
        automatic_(options.epoch.schedule == Schedule::variance_reduced),
        sparse_answer_(std::ranges::max(problem.lasso) > 0),
        greatest_rate_(automatic_ ? greatest_rate(problem) : HUGE_VAL),
        validation_(options.patience) {
    for (Index number = 0; number < std::ssize(learners); ++number) {
      const double level = learners[number].plane[problem.layout.positions.back()];
      const PlaneSummary start = passes.evaluate_constant(number, level);
      if (!std::isfinite(start.loss + start.squared_slope)) reject_overflow();
      records_[number].baseline = start.loss;
      records_[number].patience = options.patience;
      if (learners[number].curvature == 0)
        learners[number].curvature = curvature(number, start, start.loss, 1);
    }
  }

  StochasticReport run(Random& random, Progress& progress) {
    Status status = Status::max_iter;
    for (Index epoch = 1; epoch <= options_.max_epochs && status == Status::max_iter; ++epoch) {
      if (automatic_) choose_rates(epoch);
      const std::vector<PlaneSummary> running = passes_.epoch(learners_, options_.epoch, random);
      automatic_&& watching() ? measure(true) : estimate(running);
      progress.step("epoch", total(&Record::objective));
      if (!std::isfinite(total(&Record::objective))) {
        status = Status::diverged;
      } else if (progress.stopped()) {
        status = Status::stopped;
      } else if (finished()) {
        status = Status::converged;
      }
    }
    if (!records_[0].measured) {
      for (Learner& learner : learners_) learner.active = true;
      measure(false);
    }
    return {.planes = best_planes(),
            .objective = total(&Record::objective),
            .gap = total(&Record::gap),
            .status = verdict(status)};
  }

 private:
  [[nodiscard]] bool watching() const {
    return options_.patience.tolerance >= 0 && !options_.validate;
  }

  [[nodiscard]] double total(double Record::* field) const {
    double sum = 0;
    for (const Record& record : records_) sum += record.*field;
    return sum;
  }

  [[nodiscard]] std::vector<Values> best_planes() const {
    std::vector<Values> planes;
    planes.reserve(records_.size());
    for (const Record& record : records_) planes.push_back(record.best);
    return planes;
  }

  /// Exact for the squared loss, and of the right size and units for the others.
  [[nodiscard]] double curvature(Index number, const PlaneSummary& summary, double objective,
                                 double otherwise) const {
    const double ratio = problem_.mean_weights[number] * summary.squared_slope / (2 * objective);
    return ratio > 1e-200 && ratio < 1e200 ? ratio : otherwise;
  }

  /// The longer a fit lasts, the flatter the directions that are left, and the longer the steps.
  void choose_rates(Index epoch) {
    for (Index number = 0; number < std::ssize(learners_); ++number) {
      const double rate =
          std::max(1.0, static_cast<double>(epoch) - 4) *
          implicit_rate(learners_[number].curvature, static_cast<double>(problem_.table.rows),
                        mean_squared_length(problem_));
      learners_[number].rate = records_[number].caution * std::min(rate, greatest_rate_);
    }
  }

  /// An average has less noise, but would lose the zeros of an L1 penalty.
  [[nodiscard]] const Values& candidate(const Learner& learner) const {
    return sparse_answer_ && options_.epoch.schedule <= Schedule::streaming ? learner.plane
                                                                            : learner.average;
  }

  [[nodiscard]] double penalty(const Values& plane) const {
    double sum = 0;
    for (Index i = 0; i < std::ssize(plane); ++i)
      sum +=
          (problem_.ridge[i] / 2 * plane[i] * plane[i]) + (problem_.lasso[i] * std::abs(plane[i]));
    return sum;
  }

  void estimate(const std::vector<PlaneSummary>& running) {
    for (Index number = 0; number < std::ssize(learners_); ++number) {
      if (!learners_[number].active) continue;
      Record& record = records_[number];
      record.best = candidate(learners_[number]);
      record.objective = running[number].loss + penalty(learners_[number].plane);
      if (automatic_) adapt(number, running[number], record.objective);
    }
  }

  void measure(bool keep_best) {
    std::vector<const Values*> planes;
    planes.reserve(learners_.size());
    for (const Learner& learner : learners_)
      planes.push_back(learner.active ? &candidate(learner) : nullptr);
    const std::vector<PlaneSummary> summaries = passes_.evaluate(planes);
    for (Index number = 0; number < std::ssize(learners_); ++number) {
      if (planes[number] == nullptr) continue;
      Record& record = records_[number];
      const double objective = summaries[number].loss + penalty(*planes[number]);
      if (keep_best) adapt(number, summaries[number], objective);
      const double bend =
          curvature(number, summaries[number], objective, learners_[number].curvature);
      const double found_gap = estimate_gap(problem_, options_.epoch.intercept, summaries[number],
                                            *planes[number], bend) *
                               flatness(problem_, record.plane, record.gradient, *planes[number],
                                        summaries[number].gradient, bend);
      record.plane = *planes[number];
      record.gradient = summaries[number].gradient;
      if (objective < record.objective || !keep_best || !record.measured) {
        record.best = *planes[number];
        record.objective = objective;
      }
      record.gap = found_gap;  // It holds for any better plane too.
      record.measured = true;
      record.history.push_back(record.objective);
    }
  }

  /// On a wide table, longer steps end on smaller slopes, which would call for longer steps without
  /// end. The squared losses are safe from that, since their curvature is constant.
  [[nodiscard]] double least_curvature(Index number, const PlaneSummary& summary,
                                       double objective) const {
    const Record& record = records_[number];
    const double weight = problem_.mean_weights[number];
    if (problem_.loss.logistic) return 0.4 * std::min({objective, record.objective, 0.25 * weight});
    if (problem_.loss.smooth() || objective == 0) return 0;
    const double share = weight * summary.loss / objective;
    return share * share / (40 * std::max(record.baseline, objective));
  }

  void adapt(Index number, const PlaneSummary& summary, double objective) {
    Record& record = records_[number];
    Learner& learner = learners_[number];
    learner.curvature =
        std::max(std::clamp(curvature(number, summary, objective, learner.curvature),
                            learner.curvature / 4, learner.curvature * 4),
                 least_curvature(number, summary, objective));
    record.caution =
        objective > record.last ? record.caution * 0.7 : std::min(1.0, record.caution * 1.1);
    record.last = objective;
  }

  /// A classifier's loss has no unit, and the last digits of one near 0 are of no use.
  [[nodiscard]] double allowance(double objective, double baseline) const {
    const double tolerance = options_.patience.tolerance < 0 ? 1e-3 : options_.patience.tolerance;
    return tolerance * std::max(objective + (1e-6 * baseline), problem_.loss.classifies ? 0.03 : 0);
  }

  /// Retires the learners that are done, and returns whether all are.
  bool finished() {
    if (options_.validate)
      return validation_.runs_out(-options_.validate(best_planes())) &&
             !slow_down(0, std::ssize(learners_), validation_);
    if (!watching()) return false;
    for (Index number = 0; number < std::ssize(learners_); ++number) {
      Record& record = records_[number];
      if (!learners_[number].active) continue;
      learners_[number].active = automatic_ ? !settled(record)
                                            : !record.patience.runs_out(record.objective) ||
                                                  slow_down(number, number + 1, record.patience);
    }
    return std::ranges::none_of(learners_, &Learner::active);
  }

  /// The gap is only an estimate, so the last third of the epochs must also have changed little.
  [[nodiscard]] bool settled(const Record& record) const {
    const Index epochs = std::ssize(record.history);
    const double allowed = allowance(record.objective, record.baseline);
    return epochs > 1 && record.gap <= allowed &&
           std::max(record.history[(2 * epochs / 3) - 1], record.last) - record.objective <=
               allowed / 2;
  }

  /// The adaptive schedule's answer to a lack of progress. Returns whether it goes on.
  bool slow_down(Index first, Index end, Patience& patience) {
    if (options_.epoch.schedule != Schedule::adaptive || learners_[first].rate <= 1e-6)
      return false;
    for (Index number = first; number < end; ++number) learners_[number].rate /= 5;
    patience.waited = 0;
    return true;
  }

  [[nodiscard]] Status verdict(Status status) const {
    const double objective = total(&Record::objective);
    const double baseline = total(&Record::baseline);
    const bool named = options_.epoch.schedule > Schedule::streaming;
    if (!std::isfinite(objective) || (named && baseline > 0 && objective > 1e3 * baseline))
      return Status::diverged;
    if (status != Status::converged || total(&Record::gap) <= allowance(objective, baseline))
      return status;
    return options_.validate ? Status::stopped : Status::stalled;
  }

  const PlaneProblem& problem_;
  PlanePasses& passes_;
  std::vector<Learner>& learners_;
  const StochasticOptions& options_;
  std::vector<Record> records_;
  bool automatic_;
  bool sparse_answer_;
  double greatest_rate_;
  Patience validation_;
};

}  // namespace

StochasticReport descend_stochastically(const PlaneProblem& problem, PlanePasses& passes,
                                        std::vector<Learner>& learners,
                                        const StochasticOptions& options, Random random,
                                        Progress& progress) {
  return StochasticDescent(problem, passes, learners, options).run(random, progress);
}

}  // namespace mlopt
