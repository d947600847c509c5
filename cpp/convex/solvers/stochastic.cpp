#include "convex/solvers/stochastic.hpp"

#include <algorithm>
#include <cmath>

#include "convex/kernels.hpp"
#include "core/errors.hpp"
#include "core/threads.hpp"

namespace mlopt {
namespace {

/// What the driver knows of one problem.
struct EpochRecord {
  /// From the last epoch's own losses, and from the one before.
  double objective = HUGE_VAL;
  double last = HUGE_VAL;
  /// Of the best constant prediction that was at hand.
  double baseline = 0;
  double caution = 1;
  Patience patience;
};

/// The problems in the units of the scaling, and in the packed order.
StochasticProblem scaled_problem(const Examples& examples, const std::vector<Objective>& objectives,
                                 const StreamColumns& columns, const Scaling& scaling, bool named) {
  const Objective& first = objectives[0];
  const Table& table = examples.table;
  StochasticProblem problem{.table = table,
                            .weights = examples.weights,
                            .weight_factor = first.loss_factor * static_cast<double>(table.rows),
                            .targets = examples.targets,
                            .classes = {},
                            .class_weights = {},
                            .mean_weights = columns.mean_weights,
                            .layout = Layout(table, scaling, first.intercept && !named ? 1 : 0),
                            .loss = first.loss,
                            .intercept = first.intercept,
                            .ridge = {},
                            .lasso = {},
                            .means = {},
                            .variances = {}};
  for (const Objective& objective : objectives) {
    if (objective.against_rest()) problem.classes.push_back(objective.positive_class);
    problem.class_weights.push_back(objective.positive_weight);
  }
  const Layout& layout = problem.layout;
  for (Values* each : {&problem.ridge, &problem.lasso, &problem.means, &problem.variances})
    each->resize(layout.size);
  for (Index column = 0; column < table.columns; ++column) {
    const Index i = layout.positions[column];
    const double factor = layout.factors[column];
    const double calls = named ? 1 : columns.calls_for_each(column);
    problem.ridge[i] = calls * first.penalty.ridge * factor * factor;
    problem.lasso[i] = calls * first.penalty.lasso * factor;
    problem.means[i] = (columns.moments.means[column] - scaling.centres[column]) * factor;
    problem.variances[i] = calls * columns.moments.variances[column] * factor * factor;
  }
  problem.means[layout.positions.back()] = first.intercept ? 1 : 0;
  return problem;
}

/// A stream's steps fall as 1 / sqrt(age), which suits coefficients that are then averaged. The
/// others need steps that fall as 1 / age, and a larger scale gives them that.
void shorten_unaveraged_steps(Scaling& scaling, const StreamColumns& columns, double age) {
  double squared_length = 1;
  for (Index column = 0; column < std::ssize(scaling.scales); ++column) {
    const double scale = scaling.scales[column];
    squared_length +=
        columns.calls_for_each(column) * columns.moments.variances[column] / (scale * scale);
  }
  const double factor = std::max(std::pow(age / squared_length, 0.25), 1.0);
  for (Index column = 0; column < std::ssize(scaling.scales); ++column) {
    if (columns.presence[column] > 0) scaling.enlarge(column, factor);
  }
}

/// No direction is flatter than the penalty makes it. At this rate an epoch about forgets its
/// start, and longer steps only swing further. The columns' penalties count by their geometric
/// mean.
double greatest_rate(const StochasticProblem& problem) {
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
  StochasticDescent(const StochasticProblem& problem, const Scaling& scaling,
                    const StochasticState& start, const StochasticOptions& options)
      : problem_(problem),
        scaling_(scaling),
        passes_(convex_kernels().stochastic_passes(problem)),
        options_(options),
        automatic_(options.epoch.schedule == Schedule::variance_reduced),
        greatest_rate_(automatic_ ? greatest_rate(problem) : HUGE_VAL),
        // An average has less noise, but would lose the zeros of an L1 penalty.
        answer_(!options.epoch.named() && std::ranges::max(problem.lasso) > 0 ? &Learner::plane
                                                                              : &Learner::average) {
    for (Index number = 0; number < start.iterates.rows(); ++number) {
      Learner learner{.plane = packed(start.iterates[number]),
                      .average = packed(start.averages[number]),
                      .steps = start.steps,
                      .age = start.ages[number],
                      .typical_loss = start.typical_losses[number],
                      .curvature = start.curvatures[number],
                      .rate = options.rate,
                      .paid = {}};
      const MeanLoss constant =
          passes_->evaluate_constant(number, learner.plane[problem.layout.positions.back()]);
      if (!std::isfinite(constant.loss + constant.squared_slope)) reject_overflow();
      if (learner.curvature == 0) learner.curvature = curvature(number, constant, constant.loss, 1);
      learners_.push_back(std::move(learner));
      records_.push_back({.baseline = constant.loss, .patience = options.patience});
    }
  }

  StochasticReport run(const Validation& validate, Progress& progress) {
    Random random(options_.seed);
    Patience held_out = options_.patience;
    Status status = Status::max_iter;
    for (Index epoch = 1; epoch <= options_.max_epochs && status == Status::max_iter; ++epoch) {
      if (automatic_) choose_rates(epoch);
      note(passes_->epoch(learners_, options_.epoch, random));
      progress.step("epoch", total(&EpochRecord::objective));
      if (!std::isfinite(total(&EpochRecord::objective))) {
        status = Status::diverged;
      } else if (progress.stopped()) {
        status = Status::stopped;
      } else if (validate ? held_out.runs_out(-validate(unpacked(answer_))) &&
                                !slow_down(0, std::ssize(learners_), held_out)
                          : retire_learners()) {
        status = Status::converged;
      }
    }
    return {.state = state(),
            .models = unpacked(answer_),
            .decay = learners_[0].decay,
            .baseline = total(&EpochRecord::baseline),
            .status = status,
            .history = progress.take_history()};
  }

 private:
  [[nodiscard]] Values packed(const double* model) const {
    Values scaled(model, model + problem_.table.columns + 1);
    scaling_.inwards(scaled.data());
    Values result(problem_.layout.size);
    problem_.layout.pack(scaled.data(), result.data());
    return result;
  }

  [[nodiscard]] Matrix unpacked(Values Learner::* field) const {
    Matrix models(std::ssize(learners_), problem_.table.columns + 1);
    for (Index number = 0; number < models.rows(); ++number) {
      problem_.layout.unpack((learners_[number].*field).data(), models[number]);
      scaling_.outwards(models[number]);
    }
    return models;
  }

  [[nodiscard]] StochasticState state() const {
    StochasticState state;
    state.iterates = unpacked(&Learner::plane);
    state.averages = unpacked(&Learner::average);
    state.steps = learners_[0].steps;
    for (const Learner& learner : learners_) {
      state.curvatures.push_back(learner.curvature);
      state.ages.push_back(options_.epoch.named() ? learner.steps : learner.age);
      state.typical_losses.push_back(learner.typical_loss);
    }
    return state;
  }

  [[nodiscard]] double total(double EpochRecord::* field) const {
    double sum = 0;
    for (const EpochRecord& record : records_) sum += record.*field;
    return sum;
  }

  /// Exact for the squared loss, and of the right size and units for the others.
  [[nodiscard]] double curvature(Index number, const MeanLoss& summary, double objective,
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

  void note(const std::vector<MeanLoss>& running) {
    for (Index number = 0; number < std::ssize(learners_); ++number) {
      if (!learners_[number].active) continue;
      const Values& plane = learners_[number].plane;
      double objective = running[number].loss;
      for (Index i = 0; i < std::ssize(plane); ++i)
        objective +=
            Penalty{.ridge = problem_.ridge[i], .lasso = problem_.lasso[i]}.value(plane[i]);
      records_[number].objective = objective;
      if (automatic_) adapt(number, running[number], objective);
    }
  }

  /// On a wide table, longer steps end on smaller slopes, which would call for longer steps without
  /// end. The squared losses are safe from that, since their curvature is constant.
  [[nodiscard]] double least_curvature(Index number, const MeanLoss& summary,
                                       double objective) const {
    const EpochRecord& record = records_[number];
    const double weight = problem_.mean_weights[number];
    if (!problem_.loss.piecewise())
      return 0.4 * std::min({objective, record.objective, 0.25 * weight});
    if (problem_.loss.smooth() || objective == 0) return 0;
    const double share = weight * summary.loss / objective;
    return share * share / (40 * std::max(record.baseline, objective));
  }

  void adapt(Index number, const MeanLoss& summary, double objective) {
    EpochRecord& record = records_[number];
    Learner& learner = learners_[number];
    learner.curvature =
        std::max(std::clamp(curvature(number, summary, objective, learner.curvature),
                            learner.curvature / 4, learner.curvature * 4),
                 least_curvature(number, summary, objective));
    record.caution =
        objective > record.last ? record.caution * 0.7 : std::min(1.0, record.caution * 1.1);
    record.last = objective;
  }

  /// Those that have stopped improving. Returns whether all have.
  bool retire_learners() {
    for (Index number = 0; number < std::ssize(learners_); ++number) {
      EpochRecord& record = records_[number];
      bool& active = learners_[number].active;
      active = active && (!record.patience.runs_out(record.objective) ||
                          slow_down(number, number + 1, record.patience));
    }
    return std::ranges::none_of(learners_, &Learner::active);
  }

  /// The adaptive schedule's answer to a lack of progress. Returns whether it goes on.
  bool slow_down(Index first, Index end, Patience& patience) {
    if (options_.epoch.schedule != Schedule::adaptive || learners_[first].rate <= 1e-6)
      return false;
    for (Index number = first; number < end; ++number) learners_[number].rate /= 5;
    patience.waited = 0;
    return true;
  }

  const StochasticProblem& problem_;
  const Scaling& scaling_;
  std::unique_ptr<StochasticPasses> passes_;
  const StochasticOptions& options_;
  bool automatic_;
  double greatest_rate_;
  Values Learner::* answer_;
  std::vector<Learner> learners_;
  std::vector<EpochRecord> records_;
};

}  // namespace

StochasticReport descend_stochastically(const Examples& examples,
                                        const std::vector<Objective>& objectives,
                                        const StreamColumns& columns, const StochasticState& start,
                                        const StochasticOptions& options,
                                        const Validation& validate, Progress progress) {
  const Objective& first = objectives[0];
  const bool named = options.epoch.named();
  Scaling scaling =
      named ? Scaling::none(examples.table.columns)
            : Scaling::balanced(columns.moments, examples.table.sparse(), first.intercept,
                                first.penalty.ridge / columns.curvature);
  if (!named && !columns.presence.empty())
    shorten_unaveraged_steps(scaling, columns, std::ranges::min(start.ages));
  const StochasticProblem problem = scaled_problem(examples, objectives, columns, scaling, named);
  return StochasticDescent(problem, scaling, start, options).run(validate, progress);
}

double scale_coefficients(const double* source, Index count, double factor, Penalty penalty,
                          double* target) {
  const Values parts = map_ranges(count, 2, [&](Index first, Index end) {
    constexpr Index together = 4;  // Separate sums, which the compiler can put in vectors.
    double sums[together] = {};
    for (; first + together <= end; first += together) {
      for (Index i = 0; i < together; ++i)
        sums[i] += penalty.value(target[first + i] = factor * source[first + i]);
    }
    for (; first < end; ++first) sums[0] += penalty.value(target[first] = factor * source[first]);
    return std::reduce(sums, sums + together);
  });
  return std::reduce(parts.begin(), parts.end());
}

}  // namespace mlopt
