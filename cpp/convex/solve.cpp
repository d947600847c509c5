#include "convex/solve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "convex/solvers/dual_descent.hpp"
#include "convex/solvers/newton.hpp"
#include "core/threads.hpp"

namespace mlopt {
namespace {

/// A sample has one row in so many, and at least so many rows for each coefficient.
constexpr Index sample_stride = 8;
constexpr Index least_rows_per_coefficient = 30;

/// On a tall table, Newton's first steps need only a sample: its optimum is near, and its Hessian
/// is good enough to go on with. The steps that follow, and the proof, use every row.
ModelPoint start_from_sample(const ConvexProvider& provider, const Objective& objective,
                             NewtonSystem& system, ModelPoint start) {
  const DataShape shape = provider.shape();
  const Index size = std::ssize(start.model);
  const Index rows = shape.rows / sample_stride;
  // A sample would lack the rare columns of a sparse table.
  if (shape.sparse || rows < std::max<Index>(least_rows_per_coefficient * size, 512)) return start;
  const auto sample = provider.sample(sample_stride);
  if (!sample) return start;
  NewtonSystem own_system(objective, sample->shape());
  start = start_from_sample(*sample, objective, own_system, std::move(start));
  // Sampling alone puts the optimum about this share of the objective too high.
  const double noise = static_cast<double>(size) / static_cast<double>(rows);
  Progress unwatched;
  Run run{.objective = objective,
          .best = {objective, provider.centres(), 0},
          .progress = unwatched,
          .steps_left = 30};
  run.enough_promise = std::min(noise, 0.01);
  start = take_newton_steps(run, *sample->passes(objective), own_system, std::move(start));
  system.inherit(std::move(own_system));
  return start;
}

/// Returns the methods that it used.
std::string run_solvers(const ConvexProvider& provider, Run& run, ModelPoint start) {
  const Objective& objective = run.objective;
  const DataShape shape = provider.shape();
  const Costs costs(shape, objective.outputs);
  const Index size = shape.columns + 1;
  std::string method;
  const bool has_dual =
      objective.loss.piecewise() && objective.penalty.ridge > 0 && objective.penalty.lasso == 0;
  // With fewer rows than columns the dual is the smaller problem, and the better conditioned.
  // Its sweeps begin from zero, so a few of them would only lose a good start.
  if (has_dual && (shape.rows < size || !costs.favours_factorisation(size)) &&
      run.steps_left >= least_sweeps) {
    if (const auto dual = provider.dual_passes(objective)) {
      const double newton_steps = objective.loss.smooth() ? 8 : 40;
      const double passes_each =
          costs.can_factorise(size) ? costs.factorisation(size) / costs.pass() : HUGE_VAL;
      descend_dual_coordinates(
          run, *dual, newton_steps * std::min(passes_each, objective.loss.smooth() ? 20.0 : 200.0));
      if (run.over()) return "dual coordinate descent";
      method = "dual coordinate descent, then ";
      if (!run.best.model().empty()) start.model = run.best.model();
    }
  }
  NewtonSystem system(objective, shape);
  if (method.empty() && run.steps_left > 0)
    start = start_from_sample(provider, objective, system, std::move(start));
  take_newton_steps(run, *provider.passes(objective), system, std::move(start));
  return method + system.method();
}

Status verdict(const Run& run) {
  if (run.separable) return Status::separable;
  if (run.best.proved()) return Status::converged;
  const Status status = run.progress.cause_of_end(run.steps_left <= 0);
  return status == Status::stalled && run.best.proved_to_rounding() ? Status::converged : status;
}

ConvexReport solve_one(const ConvexProvider& provider, Objective objective, Values start,
                       const ConvexOptions& options, Progress progress) {
  // An intercept as large as a date would take the residuals' digits. One that is not fitted
  // stays as it was given.
  const double level = objective.outputs == 1 ? std::exchange(start.back(), 0) : 0;
  objective.offset += level;
  Run run{.objective = objective,
          .best = {objective, provider.centres(), options.tolerance},
          .progress = progress,
          .steps_left = options.max_steps};
  ConvexReport report;
  report.method =
      run_solvers(provider, run, {.model = std::move(start), .correction = {}, .smoothing = {}});
  const Index length = provider.shape().columns + 1;
  report.models = Matrix(objective.outputs, length, run.best.model().data());
  report.models[0][length - 1] += level;
  report.objectives = {run.best.objective()};
  report.gap = run.best.gap();
  report.status = verdict(run);
  report.history = progress.take_history();
  report.row_slopes = run.best.row_slopes();
  return report;
}

ConvexReport joined(std::vector<ConvexReport> parts) {
  ConvexReport whole = std::move(parts[0]);
  for (Index i = 1; i < std::ssize(parts); ++i) {
    ConvexReport& part = parts[i];
    const std::size_t steps = std::max(whole.history.size(), part.history.size());
    whole.history.resize(steps, std::reduce(whole.objectives.begin(), whole.objectives.end()));
    part.history.resize(steps, part.objectives[0]);
    add_multiple(whole.history, 1, part.history);
    whole.models.append(part.models);
    whole.objectives.push_back(part.objectives[0]);
    whole.gap += part.gap;
    whole.status = std::max(whole.status, part.status);
    if (part.method.size() > whole.method.size()) whole.method = part.method;
  }
  return whole;
}

}  // namespace

ConvexReport solve_convex(const ConvexProvider& provider, const std::vector<Objective>& objectives,
                          const Matrix& starts, const ConvexOptions& options,
                          const Observer& observer) {
  const Index count = std::ssize(objectives);
  const Index outputs = objectives[0].outputs;
  std::vector<ConvexReport> parts(count);
  // An observer sees the problems in turn, as one run of steps on the sum of those begun.
  Progress watched(observer);
  double finished = 0;
  const Observer relay = [&](const char* stage, Index, double objective) {
    watched.step(stage, finished + objective);
    return watched.stopped();
  };
  // Threads take whole problems if there are enough, and otherwise share each one's passes.
  const double cycles = Costs(provider.shape(), outputs).pass();
  const bool side_by_side =
      !observer && !provider.shape().remote && (count >= thread_count() || cycles < 1e6);
  parallel_for(
      count, side_by_side ? 20 * cycles * static_cast<double>(count) : 0, [&](Index number, int) {
        ConvexOptions own = options;
        if (watched.stopped()) own.max_steps = 0;
        parts[number] = solve_one(provider, objectives[number],
                                  {starts[number * outputs], starts[(number + 1) * outputs]}, own,
                                  observer ? Progress(relay) : Progress());
        if (observer) finished += parts[number].objectives[0];
      });
  ConvexReport report = joined(std::move(parts));
  if (watched.stopped() && report.status != Status::converged) report.status = Status::stopped;
  return report;
}

}  // namespace mlopt
