#include "constrained/gradient_descent.hpp"

#include <utility>

#include "constrained/examiner.hpp"
#include "constrained/start.hpp"

namespace mlopt::smooth {
namespace {

constexpr Index longest_path = 10'000'000;

double norm_of(const Values& values) {
  const double largest = extent(values, Values(values.size(), 1));
  if (largest < std::numeric_limits<double>::min()) return largest;
  const Values shrunk = scaled(values, 1 / largest);
  return largest * std::sqrt(inner(shrunk, shrunk));
}

/// Infinite where the point has no gradient.
double steepness_of(const Point& point) {
  return point.derivatives.rows() == 0 ? HUGE_VAL : norm_of(point.gradient());
}

class GradientDescent {
 public:
  GradientDescent(Problem& problem, const Point& start, DescentRule rule, const Options& options)
      : problem_(problem),
        rule_(rule),
        options_(options),
        planner_(problem, start, first_scales(problem, start.x, options.scales), first_penalty),
        // The examiner judges the step, whose square is what is left to gain.
        examiner_(problem, planner_, start, std::sqrt(std::clamp(options.tol, rounding, 1e-2))),
        point_(start),
        best_(start),
        move_(start.x.size()),
        highest_(start.values[0]) {
    found_.path = start.x;
    aim_from(start);
  }

  DescentReport run() {
    found_.report.ending = iterate();
    found_.report.set_point(best_);
    found_.gradient_norm = steepness_of(best_);
    return std::move(found_);
  }

 private:
  Ending iterate() {
    for (bool stuck = false; !stopped_;) {
      std::optional<Point> next;
      if (stuck && !examiner_.look_closer(best_)) return Ending::stalled;
      if (stuck) point_ = best_;
      if (stuck || steepness_of(best_) <= goal_) {
        next = examine();
        if (!next && is_confirmed()) return Ending::converged;
      }
      if (std::ssize(found_.report.history) >= options_.max_iter) return Ending::max_iter;
      if (!next) next = gradient_step();
      stuck = !next || is_idle(*next);
      if (next) move_to(std::move(*next));
      if (diverges()) return Ending::diverged;
    }
    return Ending::stopped;
  }

  /// Returns a point beyond a saddle, if the best one is on one.
  std::optional<Point> examine() {
    examiner_.plan(best_);
    std::optional<Point> beyond = examiner_.examine(best_);
    goal_ = std::min(goal_, steepness_of(best_) / 10);
    if (beyond) aim_from(*beyond);
    return beyond;
  }

  std::optional<Point> gradient_step() { return rule_.step > 0 ? fixed_step() : searched_step(); }

  /// The Newton step is tried, to test its forecast, but is no part of the descent.
  bool is_confirmed() {
    if (examiner_.settled() || !examiner_.has_small_newton_step()) return examiner_.settled();
    Point end = problem_.at(planner_.destination(best_.x));
    if (!problem_.differentiate(end, planner_.scales())) return false;
    examiner_.note_step(best_, end);
    examiner_.plan(end);
    if (examiner_.wants_evidence() && examiner_.examine(end)) return false;
    return examiner_.settled();
  }

  void aim_from(const Point& point) {
    const double steepness = steepness_of(point);
    goal_ = options_.tol * std::min(steepness, 1.0);
    length_ = steepness > 0 ? 0.1 / steepness : 1;
  }

  Point fixed_step() {
    const Values x = moved(moved(point_.x, rule_.momentum, move_), -rule_.step, point_.gradient());
    if (!all_finite(x))
      return {.x = x, .values = {NAN}, .objective = NAN, .derivatives = {}, .noise = {}};
    Point next = problem_.at(x);
    problem_.differentiate(next, planner_.scales());
    return next;
  }

  /// Backtracks from Barzilai and Borwein's step until Armijo's condition holds. The momentum is
  /// dropped first.
  std::optional<Point> searched_step() {
    const Values gradient = point_.gradient();
    const double steepness = steepness_of(point_);
    double carried = rule_.momentum;
    double length = length_;
    for (int trial = 0; trial < 200; ++trial) {
      const Values x = moved(moved(point_.x, carried, move_), -length, gradient);
      if (x == point_.x) break;
      Point next = problem_.at(x);
      const double wanted = (1e-4 * length * steepness * steepness) - (4 * point_.noise[0]);
      if (next.values[0] == -HUGE_VAL || !all_finite(x)) return next;
      if (point_.values[0] - next.values[0] >= wanted &&
          problem_.differentiate(next, planner_.scales())) {
        const Values change = moved(next.gradient(), -1, gradient);
        const double curvature = inner(moved(x, -1, point_.x), change);
        length_ = curvature > 0 ? curvature / norm_of(change) / norm_of(change) : 4 * length;
        return next;
      }
      if (std::exchange(carried, 0) == 0) length /= 3;
    }
    return std::nullopt;
  }

  /// Between values that differ only by rounding, the gradient decides.
  [[nodiscard]] bool improves(const Point& point) const {
    if (point.derivatives.rows() == 0) return false;
    const double gain = best_.values[0] - point.values[0];
    return std::abs(gain) > 4 * best_.noise[0] ? gain > 0
                                               : steepness_of(point) < steepness_of(best_);
  }

  /// Whether too many steps in a row have changed nothing that the noise lets one see.
  bool is_idle(const Point& next) {
    const bool level = std::abs(next.values[0] - point_.values[0]) <= 4 * point_.noise[0];
    idle_steps_ = level && !improves(next) ? idle_steps_ + 1 : 0;
    if (idle_steps_ <= 10) return false;
    idle_steps_ = 0;
    return true;
  }

  void move_to(Point next) {
    move_ = moved(next.x, -1, point_.x);
    point_ = std::move(next);
    if (std::ssize(found_.path) < longest_path)
      found_.path.insert(found_.path.end(), point_.x.begin(), point_.x.end());
    if (improves(point_)) {
      examiner_.note_visit(point_);
      best_ = point_;
      new_highs_ = 0;
    } else if (point_.values[0] > highest_ + (4 * best_.noise[0])) {
      highest_ = point_.values[0];
      ++new_highs_;
    }
    stopped_ = found_.report.record_step(point_, options_.observer);
  }

  /// Momentum may climb for a while, but only divergence keeps setting new heights.
  [[nodiscard]] bool diverges() const {
    return point_.derivatives.rows() == 0 || new_highs_ > 8 + (2 / (1 - rule_.momentum));
  }

  Problem& problem_;
  DescentRule rule_;
  const Options& options_;
  Planner planner_;
  Examiner examiner_;
  DescentReport found_;
  Point point_;
  Point best_;
  Values move_;
  /// The gradient's norm at which the point is next examined.
  double goal_ = 0;
  double length_ = 0;
  double highest_;
  bool stopped_ = false;
  int new_highs_ = 0;
  int idle_steps_ = 0;
};

}  // namespace

DescentReport descend_gradient(Problem& problem, const Values& start, DescentRule rule,
                               const Options& options) {
  problem.sharpen_differences();
  const Point point = starting_point(problem, start, first_scales(problem, start, options.scales),
                                     0, "fun and its gradient must be finite at x0.");
  return GradientDescent(problem, point, rule, options).run();
}

}  // namespace mlopt::smooth
