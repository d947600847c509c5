// Nocedal and Wright, Numerical Optimization, chapter 18. Each iteration solves an elastic
// quadratic subproblem and searches along its step. If that ends at an infeasible point, the same
// iteration minimises the violation alone, and the search starts again with a higher penalty.
#include "constrained/sqp.hpp"

#include <utility>

#include "constrained/examiner.hpp"
#include "constrained/line_search.hpp"
#include "constrained/start.hpp"

namespace mlopt::smooth {
namespace {

/// A variable that moves by this many of its scales has run off.
constexpr double endless = 1e20;

/// One phase of the search. It moves `point`, and adds its steps to the report.
class Phase {
 public:
  Phase(Problem& problem, Point& point, double penalty, const Options& options, Report& report)
      : problem_(problem),
        options_(options),
        report_(report),
        point_(point),
        start_(point.x),
        planner_(problem, point, options.scales, penalty),
        examiner_(problem, planner_, point, options.tol),
        search_(problem) {}

  /// Leaves the report with the last point's certificate. "infeasible" means only that this phase
  /// can do no more.
  Ending run() {
    Ending ending{};
    try {
      ending = iterate();
    } catch (const BudgetSpent& spent) {
      ending = spent.ending;
    }
    if (ending != Ending::converged) examiner_.plan(point_);
    report_.certificate = examiner_.certificate(point_);
    if (ending == Ending::converged && !problem_.restoring()) take_last_step();
    return ending == Ending::stalled && !examiner_.feasible() ? Ending::infeasible : ending;
  }

  /// Empty if there was none.
  [[nodiscard]] const Values& last_feasible() const { return last_feasible_; }

 private:
  Ending iterate() {
    while (!stopped_) {
      examiner_.plan_with_hessians(point_);
      if (examiner_.feasible()) {
        last_feasible_ = point_.x;
        if (problem_.restoring()) return Ending::converged;
      }
      std::optional<Point> escape;
      if (examiner_.wants_evidence()) escape = examiner_.examine(point_);
      if (const std::optional<Ending> ending = verdict(); ending && !escape) return *ending;
      if (std::ssize(report_.history) >= options_.max_iter) return Ending::max_iter;

      if (escape) {
        move_to(std::move(*escape));
      } else if (!advance() && !examiner_.look_closer(point_)) {
        return Ending::stalled;
      }
    }
    return Ending::stopped;
  }

  [[nodiscard]] std::optional<Ending> verdict() const {
    if (examiner_.settled()) {
      if (examiner_.feasible() && !examiner_.profits_from_violation()) return Ending::converged;
      if (planner_.step().elastic()) return Ending::stalled;
    }
    if (has_run_off()) return examiner_.feasible() ? Ending::unbounded : Ending::stalled;
    if (needs_restoration()) return Ending::stalled;
    return std::nullopt;
  }

  [[nodiscard]] bool has_run_off() const {
    return extent(moved(point_.x, -1, start_), options_.scales) > endless;
  }

  [[nodiscard]] bool needs_restoration() const {
    return !problem_.restoring() && planner_.gives_up_feasibility() && !examiner_.feasible();
  }

  /// Returns false if the search is stuck: no step is good enough, or steps whose gain is lost in
  /// the noise have stopped shrinking.
  bool advance() {
    LineSearch::Outcome outcome = search_.search(point_, planner_);
    if (!outcome.point) return outcome.plan_again;
    const double curvature = planner_.step().curvature;
    if (outcome.significant) {
      examiner_.note_progress();
      idle_steps_ = 0;
    } else if (curvature >= least_curvature_ / 4) {
      ++idle_steps_;
    }
    least_curvature_ = outcome.significant ? HUGE_VAL : std::min(least_curvature_, curvature);
    examiner_.note_step(point_, *outcome.point);
    move_to(std::move(*outcome.point));
    if (idle_steps_ < 2 || stopped_) return true;
    idle_steps_ = 0;
    least_curvature_ = HUGE_VAL;
    return false;
  }

  void move_to(Point next) {
    point_ = std::move(next);
    stopped_ = report_.record_step(point_, options_.observer);
  }

  /// The certified step is within the tolerance, and one more call squares its error.
  void take_last_step() {
    try {
      if (const auto end = search_.finish(point_, planner_)) report_.set_point(*end);
    } catch (const BudgetSpent&) {
      return;  // The certified point stands.
    }
  }

  Problem& problem_;
  const Options& options_;
  Report& report_;
  Point& point_;
  Values start_;
  Values last_feasible_;
  Planner planner_;
  Examiner examiner_;
  LineSearch search_;
  bool stopped_ = false;
  int idle_steps_ = 0;
  /// The least d'Bd since the last step with a significant gain.
  double least_curvature_ = HUGE_VAL;
};

Ending alternate_phases(Problem& problem, Point point, const Options& options, Report& report) {
  Values last_feasible;
  const auto run = [&](bool restoring, double penalty) {
    problem.set_restoring(restoring, point, options.scales);
    Phase phase(problem, point, penalty, options, report);
    const Ending ending = phase.run();
    if (!phase.last_feasible().empty()) last_feasible = phase.last_feasible();
    if (restoring) report.certificate.forget_optimality();
    return ending;
  };
  Ending ending = Ending::converged;
  double penalty = first_penalty;
  while (ending == Ending::converged && penalty <= greatest_penalty) {
    ending = run(false, penalty);
    if (ending != Ending::infeasible) return ending;
    ending = run(true, first_penalty);
    penalty *= penalty_growth;
  }
  if (ending == Ending::infeasible && !last_feasible.empty()) {
    // The search has lost its way, but the problem is not infeasible.
    point = problem.at(last_feasible);
    problem.differentiate(point, options.scales);
    report.set_point(point);
    ending = run(true, first_penalty);
  }
  return ending == Ending::converged ? Ending::stalled : ending;
}

}  // namespace

Report minimise(Problem& problem, const Values& start, const Options& options) {
  Options scaled_options = options;
  scaled_options.scales = first_scales(problem, start, options.scales);
  Report report;
  report.dense = suits_dense_model(problem);
  try {
    Point point = starting_point(problem, start, scaled_options.scales, 1e-3,
                                 "fun, the constraints and their gradients must be finite at x0.");
    if (options.scales.empty())
      scaled_options.scales = balanced_scales(problem, point, scaled_options.scales);
    report.set_point(point);
    report.ending = alternate_phases(problem, std::move(point), scaled_options, report);
  } catch (const BudgetSpent& spent) {
    if (report.x.empty()) report.set_point(problem.first_point());
    report.ending = spent.ending;
    report.certificate = Certificate::unknown(problem.rows() + problem.variables());
  }
  return report;
}

}  // namespace mlopt::smooth
