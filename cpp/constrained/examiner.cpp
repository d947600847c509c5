#include "constrained/examiner.hpp"

#include <utility>

#include "constrained/escape.hpp"

namespace mlopt::smooth {
namespace {

/// The first measurement is made at this step size. From there Newton's method reaches the
/// tolerance in fewer calls than BFGS would.
constexpr double early_size = 3e-4;
/// A measured curvature serves for this many steps, within this share of the lengths.
constexpr int evidence_steps = 3;
constexpr double evidence_radius = 1e-3;
/// On x^p, for any p, Newton's gain is more than all that is left. This multiple of it is not.
constexpr double forecast_margin = 4;
/// Within this multiple of the noise, rounding can spoil a step from an ill-conditioned Hessian.
constexpr double near_noise = 1e6;

}  // namespace

Examiner::Examiner(Problem& problem, Planner& planner, const Point& start, double tol)
    : problem_(problem),
      planner_(planner),
      tol_(tol),
      whole_travel_(start, planner.scales()),
      travel_(start, planner.scales()),
      units_{.lengths = planner.scales()} {}

bool Examiner::feasible() const { return infeasibility(planner_.subproblem(), units_) <= tol_; }

bool Examiner::profits_from_violation() const {
  const Step& step = planner_.step();
  double profit = 0;
  for (Index row = 1; row < problem_.rows(); ++row) {
    if (step.states[row] == State::broken)
      profit += std::abs(step.multipliers[row]) * planner_.subproblem().limits.violation(row, 0);
  }
  return profit > tol_ * units_.objective;
}

bool Examiner::has_evidence() const { return evidence_ && planner_.measurement_applies(); }

bool Examiner::wants_evidence() const {
  if (measurement_due_) return true;
  if (has_evidence()) return false;
  // In a long search, a measurement now and then costs little, and corrects what BFGS has not.
  if (unmeasured_steps_ > 2 * (problem_.variables() + 5)) return true;
  if (measurements_ == 0) return size_ <= std::max(tol_, early_size);
  return size_ <= tol_ && (!forecast_ || confirmed_);
}

/// A search that stays stuck on a measured step shows that the noise was underestimated.
double Examiner::unseen_gain(const Point& point, const Step& step) const {
  return hidden_gain(point, step) * (closer_looks_ > 1 ? 1e3 : 1);
}

/// A function such as x^4 + y^6 has no noise at its minimum, and can refute forecasts at every
/// scale.
double Examiner::vanishing_gain() const {
  return refutations_ < 2 ? 0 : std::pow(tol_, 4) * whole_travel_.range();
}

/// Whether nothing is left of a step that the functions could show.
bool Examiner::is_lost(const Step& step, const Point& point, const Gain& gain) const {
  const auto is_short = [&] { return relative_move(step, point, whole_travel_.spans()) <= 1e-3; };
  if (gain.total() <= vanishing_gain() && is_short()) return true;
  // Near a singular minimum, differences give erratic steps. A forecast that the search is stuck on
  // twice over, and has not refuted, is the better guide.
  if (!problem_.has_jacobians() && closer_looks_ > 1 && forecast_ &&
      forecast_->gain <= near_noise * hidden_gain(point, step))
    return true;
  if (closer_looks_ == 0 || gain.total() > unseen_gain(point, step)) return false;
  // Derivatives see far smaller gains than values do. A long step that gains more than they can see
  // is a crawl along a curved valley.
  const double resolution = hidden_gain(point, step) * (problem_.has_jacobians() ? 1e-4 : 1);
  if (gain.total() <= resolution || is_short()) return true;
  return gain.total() <= 1e4 * resolution && gain.relative_to(units_.objective) <= tol_;
}

/// A step's gain is relative to the objective's unit. While that gain can be seen, each variable
/// must also be nearly still, since one steep variable can make up the whole unit.
double Examiner::size_of(const Step& step, const Point& point) const {
  const Gain gain = gain_of(planner_.subproblem(), step);
  const double by_length = relative_move(step, point, units_.lengths);
  if (by_length == 0 || is_lost(step, point, gain)) return 0;
  const double by_gain = units_.objective > 0 ? gain.relative_to(units_.objective) : by_length;
  if (gain.total() <= hidden_gain(point, step)) return std::min(by_length, by_gain);
  return std::max(by_gain, std::pow(relative_move(step, point, travel_.spans()), 2));
}

void Examiner::judge(const Point& point) {
  units_ = travel_.units(point, planner_.step(), planner_.model().diagonal());
  size_ = size_of(planner_.step(), point);
  confirmed_ = size_ <= tol_ && confirm(point);
}

bool Examiner::confirm(const Point& point) {
  const double gain = gain_of(planner_.subproblem(), planner_.step()).total();
  if (size_ == 0 || gain <= unseen_gain(point, planner_.step())) return true;
  return forecast_ && gain <= tol_ * forecast_->gain && (!evidence_ || evidence_->convex);
}

void Examiner::plan(const Point& point) {
  planner_.plan(point);
  judge(point);
}

void Examiner::plan_with_hessians(const Point& point) {
  if (!problem_.has_some_hessian() || evidence_) {
    plan(point);
    return;
  }
  if (planner_.step().d.empty()) plan(point);
  planner_.plan_with_hessians(point, units_);
  judge(point);
}

std::optional<Point> Examiner::examine(Point& point) {
  if (problem_.sharpen_differences() && problem_.differentiate(point, planner_.scales()))
    plan(point);
  const Measurement found = planner_.measure(point, units_, travel_.reach());
  evidence_.reset();
  judge(point);
  ++measurements_;
  unmeasured_steps_ = 0;
  const bool stationary =
      std::exchange(measurement_due_, false) || size_ <= std::max(tol_, early_size);
  if (found.complete && (stationary || found.downward.empty())) {
    // Differences that are close to their noise need the correction that a measurement brings.
    const bool lasts =
        found.lasting && found.downward.empty() && (problem_.has_jacobians() || closer_looks_ == 0);
    evidence_ = {
        .x = point.x, .steps_left = lasts ? evidence_steps : 0, .convex = found.downward.empty()};
    confirmed_ = confirmed_ && confirm(point);
  }
  const double margin =
      (forecast_margin * gain_of(planner_.subproblem(), planner_.step()).total()) +
      vanishing_gain();
  const bool has_returned =
      std::abs(point.values[0] - escaped_from_) <= margin + hidden_gain(point, planner_.step());
  if (!stationary || (has_returned && !planner_.step().elastic())) return std::nullopt;
  // The signs of an inflection are a curvature lost in noise, or a slow approach that needed
  // several measurements. A start has shown no approach at all.
  const bool may_be_flat =
      found.singular || !travel_.has_moved() || (measurements_ > 1 && settled());
  std::optional<Point> better =
      escape(problem_, planner_, point, found,
             {.reach = travel_.reach(), .margin = margin, .try_flattest = may_be_flat});
  if (!better) return better;
  escaped_from_ = point.values[0];
  ++refutations_;
  closer_looks_ = 0;
  note_visit(*better);
  planner_.restart(*better, planner_.scales());
  return better;
}

void Examiner::note_step(const Point& from, const Point& to) {
  const double gain = gain_of(planner_.subproblem(), planner_.step()).total();
  if (has_small_newton_step()) {
    if (!forecast_) forecast_ = {.gain = gain, .objective = from.values[0]};
    const bool cut_short = extent(moved(to.x, -1, from.x), units_.lengths) <
                           0.6 * extent(planner_.step().d, units_.lengths);
    if (cut_short && gain > near_noise * hidden_gain(from, planner_.step())) refute_forecast(from);
  }
  std::optional<Evidence> evidence = std::move(evidence_);
  note_visit(to);
  if (evidence && evidence->steps_left-- > 0 &&
      extent(moved(to.x, -1, evidence->x), units_.lengths) <= evidence_radius) {
    evidence_ = std::move(evidence);
  } else {
    update_model(from, to);
  }
}

void Examiner::note_visit(const Point& to) {
  evidence_.reset();
  ++unmeasured_steps_;
  whole_travel_.add(to);
  travel_.add(to);
  if (!forecast_) return;
  const double allowed = (forecast_margin * forecast_->gain) + hidden_gain(to, planner_.step());
  if (std::abs(to.values[0] - forecast_->objective) > allowed) refute_forecast(to);
}

/// The units that made its step look small are too coarse, so they are found again.
void Examiner::refute_forecast(const Point& point) {
  forecast_.reset();
  ++refutations_;
  travel_ = Travel(point, planner_.scales());
}

void Examiner::update_model(const Point& from, const Point& to) {
  const auto change_with = [&](const Values& weights) {
    return moved(to.derivatives.combination(weights, problem_.variables()), -1,
                 from.derivatives.combination(weights, problem_.variables()));
  };
  const Values weights = planner_.step().lagrangian_weights();
  Move move{.step = moved(to.x, -1, from.x),
            .change = change_with(weights),
            .change_without_hessians = {}};
  if (problem_.has_some_hessian())
    move.change_without_hessians = change_with(problem_.without_hessian(weights));
  planner_.model().update(std::move(move));
}

void Examiner::note_progress() {
  if (++good_steps_ >= 3) closer_looks_ = 0;
}

bool Examiner::look_closer(Point& point) {
  good_steps_ = 0;
  if (++closer_looks_ > 4) return false;
  if (closer_looks_ == 1) {
    const Values curvatures = planner_.model().diagonal();
    const bool planned = !planner_.step().d.empty();
    problem_.measure_noise(
        point,
        planned ? whole_travel_.units(point, planner_.step(), curvatures).lengths : units_.lengths);
  }
  // Across the constraints, no measurement corrects the model.
  if (closer_looks_ == 3) planner_.restart(point, units_.lengths);
  evidence_.reset();
  measurement_due_ = true;
  return true;
}

Certificate Examiner::certificate(const Point& point) const {
  return certify(planner_, units_, tol_, [&](const Step& step) { return size_of(step, point); });
}

}  // namespace mlopt::smooth
