#include "convex/solvers/newton.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "convex/solvers/line_search.hpp"
#include "core/errors.hpp"
#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// What the softness is divided by, each time.
constexpr double sharpening = 5;
/// After so many steps that gain nothing and promise no less, only rounding is left.
constexpr int most_idle_steps = 5;
/// Twice the steps that a cornered loss usually takes from a cold start.
constexpr Index longest_way_back = 80;

class Newton {
 public:
  Newton(Run& run, ConvexPasses& passes, NewtonSystem& system)
      : run_(run), objective_(run.objective), passes_(passes), system_(system) {}

  ModelPoint solve(ModelPoint start) {
    begin_at(std::move(start));
    const double at_start = run_.best.objective();
    for (Index taken = 0; !run_.over() && !is_stuck(); ++taken) {
      const Step step = without_rounding(system_.solve(passes_, here_, accuracy()));
      run_.separable = has_no_optimum(step);
      if (run_.separable) break;
      if (std::abs(step.promise) + here_.totals.slack < run_.enough_promise * here_.objective) {
        if (step.fresh) break;
        system_.forget();  // The run that goes on from here is to inherit this point's Hessian.
        continue;
      }
      watch(step);
      if (corners_matter_more(step)) {
        sharpen(step);
      } else if (step.promise <= 0 && step.fresh && last_promise_ <= run_.best.allowed_gap() / 2) {
        idle_steps_ = most_idle_steps;
      } else {
        take(step);
      }
      // Rounded corners first lead away from a good start. The way back counts as one step, so that
      // a loop of short warm starts advances.
      if (run_.best.objective() < at_start || taken >= longest_way_back)
        run_.count_step("Newton", run_.best.objective());
      check_interrupt();
    }
    if (is_stuck() && objective_.penalty.none()) run_.best.take_estimate(estimate_);
    return std::move(here_.point);
  }

 private:
  [[nodiscard]] bool is_stuck() const {
    const bool fits_exactly = objective_.penalty.none() && found_.objective <= found_.resolution;
    return idle_steps_ >= most_idle_steps || fits_exactly;
  }

  void begin_at(ModelPoint start) {
    const Loss& loss = objective_.loss;
    const bool chooses = start.smoothing.softness == 0 && std::isfinite(loss.steepest());
    start.smoothing.softness = std::max(start.smoothing.softness, loss.softness);
    here_ = evaluated(std::move(start));
    if (!std::isfinite(here_.objective)) reject_overflow();
    // A column whose squares underflow has no curvature, and only a penalty makes that harmless.
    const auto is_tiny = [&](double rounding) {
      return rounding > 0 && rounding < 1e-150 * found_.roundings.back();
    };
    if (objective_.penalty.none() && std::ranges::any_of(found_.roundings, is_tiny))
      reject_underflow();
    // The curved part then spans twice the mean residual of the rows that have a slope.
    const double softness = 2 * here_.totals.loss / (slope_mass_ * loss.steepest());
    if (chooses && softness > loss.softness && !run_.over()) {
      here_.point.smoothing.softness = softness;
      here_ = evaluated(std::move(here_.point));
    }
    least_softness_ = std::max(loss.softness, 1e-15 * here_.point.smoothing.softness);
  }

  Iterate evaluated(ModelPoint point) {
    passes_.move_to(point);
    LossSummary summary = passes_.evaluate({});
    found_ = run_.best.consider(point, summary,
                                [&](const Values& shares) { return passes_.evaluate(shares); });
    slope_mass_ = summary.flows[1] + summary.flows[2];
    const double ridge = objective_.penalty.ridge;
    for_each_coefficient(objective_.outputs, std::ssize(summary.magnitudes) - 1,
                         [&](Index i) { summary.gradient[i] += ridge * point[i]; });
    return {.point = std::move(point),
            .totals = summary.totals,
            .gradient = std::move(summary.gradient),
            .objective = found_.objective - summary.totals.loss + summary.totals.smoothed_loss};
  }

  /// For an iterated step: as good as the last one was small, and no better than the gap needs.
  [[nodiscard]] double accuracy() const {
    const double natural = std::sqrt(last_promise_ / here_.objective);
    const double needed = 0.3 * std::sqrt(run_.best.allowed_gap() / found_.balanced_gap);
    return std::clamp(std::max(natural, needed), 0.01, 0.2);
  }

  /// With no penalty to stop it, a step would follow the rounding that tells collinear columns
  /// apart, to coefficients too large to predict with.
  [[nodiscard]] Step without_rounding(Step step) const {
    const Index length = std::ssize(found_.roundings);
    for (Index i = 0; i < std::ssize(step.direction) && objective_.penalty.none(); ++i)
      step.doubt += found_.roundings[i % length] * std::abs(step.direction[i]) / 2;
    step.promise -= step.doubt;
    return step;
  }

  /// The logistic losses never reach 0. If they fall towards it as a whole, the model itself may
  /// separate the classes. If the objective has settled and steps go on, they may separate a part.
  bool has_no_optimum(const Step& step) {
    if (!objective_.may_lack_optimum()) return false;
    const bool settled = step.promise <= run_.best.allowed_gap();
    if (settled ? step.promise < 1e-3 * last_promise_ : step.promise < 0.3 * here_.objective)
      return false;
    return Line(objective_, here_.point, settled ? step.direction : here_.point.model)
        .is_endless(passes_);
  }

  void watch(const Step& step) {
    const bool advancing = step.promise > 0 && (step.promise < least_promise_ / 2 ||
                                                here_.objective < (1 - 1e-12) * least_objective_);
    idle_steps_ = advancing ? 0 : idle_steps_ + 1;
    if (!advancing) system_.prefer_factorisation();
    if (step.promise > 0) least_promise_ = std::min(least_promise_, step.promise);
    least_objective_ = std::min(least_objective_, here_.objective);
    last_promise_ = std::abs(step.promise + step.doubt);
    // The Newton decrement: twice what is left to gain, if the objective were quadratic.
    if (step.fresh) estimate_ = here_.totals.slack + last_promise_;
  }

  /// Whether the soft problem is solved as well as its likeness to the true one deserves.
  [[nodiscard]] bool corners_matter_more(const Step& step) const {
    const double slack = here_.totals.slack;
    const double trust = here_.point.smoothing.damping > 0.01 ? 0.01 : 1;  // Damping hides promise.
    return here_.point.smoothing.softness > least_softness_ &&
           step.promise + step.doubt < trust * slack && slack > run_.best.allowed_gap() / 2;
  }

  /// A step that is small beside the model goes into its correction.
  [[nodiscard]] ModelPoint after(const ModelPoint& start, const Step& step, double length) const {
    ModelPoint point = start;
    point.correction.resize(point.model.size());
    add_multiple(point.correction, length, step.direction);
    for (Index i = 0; i < std::ssize(point.model) && objective_.penalty.lasso > 0; ++i) {
      if (length * step.direction[i] == -start[i]) point.model[i] = point.correction[i] = 0;
    }
    if (step.promise > 1e-10 * here_.objective)
      add_multiple(point.model, 1, std::exchange(point.correction, {}));
    return point;
  }

  /// Levenberg and Marquardt's rule: damp more after a step that fell far short, and less after a
  /// whole one.
  void adapt_damping(Smoothing& smoothing, double length) const {
    if (!objective_.loss.piecewise()) return;
    double& damping = smoothing.damping;
    if (length < 0.2) damping = std::clamp(4 * damping, 0.03, 1.0);
    if (length > 0.9) damping = damping > 1e-3 ? damping / 10 : 0;
    smoothing.typical_slope = (here_.totals.squared_slopes + 1e-300) / (slope_mass_ + 1e-300);
  }

  /// A whole step is tried first while they are succeeding, since that saves the search's pass.
  void take(const Step& step) {
    const Line line(objective_, here_.point, step.direction, step.doubt);
    const auto reach = [&](double length) {
      ModelPoint point = after(here_.point, step, length);
      adapt_damping(point.smoothing, length);
      return evaluated(std::move(point));
    };
    double length = 1;
    Iterate next;
    bool arrived = false;
    // Whole steps settle what has a limit quadratically, and leave any endless direction pure.
    const bool probes = objective_.may_lack_optimum() && step.promise <= run_.best.allowed_gap();
    if (step.promise > 0 && (expects_whole_step_ || !step.fresh || probes)) {
      next = reach(1);
      const double slope = inner(next.gradient, step.direction) + line.fixed_slope();
      const bool level = std::abs(slope) <= (step.fresh && !probes ? 0.15 : 0.5) * step.promise;
      arrived = run_.best.proved() || (level && next.objective <= (1 + 1e-12) * here_.objective);
      if (!arrived) passes_.move_to(here_.point);
    }
    if (!arrived) {
      length = line.search(passes_, step.promise);
      next = reach(length);
    }
    expects_whole_step_ = length == 1;
    system_.learn(moved(Values(step.direction.size()), length, step.direction),
                  moved(next.gradient, -1, here_.gradient));
    if (here_.point.smoothing.damping > 0 || next.point.smoothing.damping > 0 || length < 0.5)
      system_.forget();
    if (step.fresh) system_.judge(length);
    here_ = std::move(next);
  }

  /// While the same rows stay in the curved parts, the soft problem's solution is linear in the
  /// softness. So the last two solutions point to the next.
  void sharpen(const Step& step) {
    const double length =
        Line(objective_, here_.point, step.direction, step.doubt).search(passes_, step.promise);
    ModelPoint point =
        after(here_.point, {.direction = step.direction, .promise = HUGE_VAL}, length);
    const ModelPoint earlier = std::exchange(last_solution_, point);
    const double softness = point.smoothing.softness;
    point.smoothing.softness = std::max(softness / sharpening, least_softness_);
    if (!earlier.model.empty()) {
      const double ratio =
          (softness - point.smoothing.softness) / (earlier.smoothing.softness - softness);
      Step onward{.direction = moved(point.model, -1, earlier.model), .promise = HUGE_VAL};
      rescale(onward.direction, ratio);
      for_each_coefficient(objective_.outputs, std::ssize(point.model) - 1, [&](Index i) {
        const bool reaches_zero = point[i] * (point[i] + onward.direction[i]) <= 0;
        if (objective_.penalty.lasso > 0 && reaches_zero) onward.direction[i] = -point[i];
      });
      passes_.move_to(point);
      point = after(point, onward, Line(objective_, point, onward.direction).search(passes_));
    }
    adapt_damping(point.smoothing, length);
    here_ = evaluated(std::move(point));
    system_.forget();
    expects_whole_step_ = false;
    least_promise_ = least_objective_ = HUGE_VAL;
    idle_steps_ = 0;
  }

  Run& run_;
  const Objective& objective_;
  ConvexPasses& passes_;
  NewtonSystem& system_;
  Iterate here_;
  /// Of the last evaluation, with its sum of |c u|.
  Assessment found_;
  double slope_mass_ = 0;
  /// At the softness before this one.
  ModelPoint last_solution_;
  double least_softness_ = 0;
  bool expects_whole_step_ = false;
  double last_promise_ = HUGE_VAL;
  double least_promise_ = HUGE_VAL;
  double least_objective_ = HUGE_VAL;
  int idle_steps_ = 0;
  double estimate_ = HUGE_VAL;
};

}  // namespace

ModelPoint take_newton_steps(Run& run, ConvexPasses& passes, NewtonSystem& system,
                             ModelPoint start) {
  return Newton(run, passes, system).solve(std::move(start));
}

}  // namespace mlopt
