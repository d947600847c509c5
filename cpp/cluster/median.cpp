// The objective is convex, and smooth except at the rows. Away from them this is L-BFGS scaled by
// Weiszfeld's step. No smooth method lands on a kink, so a row that comes to dominate the
// curvature is tried as the answer itself.
#include "cluster/median.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "cluster/kernels.hpp"

namespace mlopt {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& left, const Vector& right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

Vector plus(Vector base, double factor, const Vector& step) {
  for (std::size_t i = 0; i < base.size(); ++i) base[i] += factor * step[i];
  return base;
}

/// A point and what was measured there.
struct Site {
  Vector point;
  Pull pull;
  /// Minus the shortest subgradient: rows at the point resist the pull of the others.
  Vector descent;

  [[nodiscard]] double gradient_norm() const {
    return std::sqrt(dot(descent, descent)) / pull.weight;
  }

  /// Near the optimum the objective is flat to rounding, and only the gradient can tell.
  [[nodiscard]] bool improves_on(const Site& other) const {
    const double gain = other.pull.distance - pull.distance;
    return std::abs(gain) > 1e-14 * pull.distance ? gain > 0
                                                  : gradient_norm() < other.gradient_norm();
  }
};

/// The limited-memory BFGS model of the inverse Hessian.
class Curvature {
 public:
  void forget() { pairs_.clear(); }
  [[nodiscard]] bool empty() const { return pairs_.empty(); }

  void learn(const Site& from, const Site& to) {
    Pair pair{.step = plus(to.point, -1, from.point), .change = plus(from.descent, -1, to.descent)};
    pair.product = dot(pair.step, pair.change);
    if (!(pair.product > 0) || from.pull.weight_at_point + to.pull.weight_at_point > 0) return;
    if (pairs_.size() == 6) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
  }

  [[nodiscard]] Vector step_from(const Site& site) {
    Vector step = site.descent;
    for (Index age = 1; age <= std::ssize(pairs_); ++age) {
      Pair& pair = *(pairs_.end() - age);
      pair.share = dot(pair.step, step) / pair.product;
      step = plus(std::move(step), -pair.share, pair.change);
    }
    for (double& value : step) value /= site.pull.stiffness;
    for (const Pair& pair : pairs_) {
      const double correction = pair.share - (dot(pair.change, step) / pair.product);
      step = plus(std::move(step), correction, pair.step);
    }
    return step;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product = 0;
    double share = 0;
  };

  std::deque<Pair> pairs_;
};

class Solver {
 public:
  Solver(const Table& table, Weights weights) : table_(table), weights_(weights) {}

  [[nodiscard]] Site visit(Vector point) const {
    Pull pull = cluster_kernels().pull(table_, weights_, point.data());
    const double force = std::sqrt(dot(pull.force, pull.force));
    const double unresisted = force > pull.weight_at_point ? 1 - (pull.weight_at_point / force) : 0;
    Vector descent = plus(Vector(point.size()), unresisted, pull.force);
    return {.point = std::move(point), .pull = std::move(pull), .descent = std::move(descent)};
  }

  [[nodiscard]] Site visit_row(Index row) {
    tried_row_ = row;
    Vector point(table_.columns);
    cluster_kernels().copy_row(table_, row, point.data());
    return visit(std::move(point));
  }

  /// Moves to the nearest row if that is better. `surely` tries it however little it dominates.
  bool try_nearest_row(Site& site, bool surely) {
    const Pull& pull = site.pull;
    const bool dominates = pull.nearest_distance * pull.stiffness < 0.25 * pull.weight &&
                           pull.nearest_distance < 0.5 * last_nearest_distance_;
    const bool steady = pull.nearest_row == std::exchange(last_nearest_row_, pull.nearest_row);
    if (!steady) last_nearest_distance_ = pull.nearest_distance;
    if (pull.nearest_distance == 0 || pull.nearest_row == tried_row_ ||
        !(surely || (steady && dominates))) {
      return false;
    }
    return adopt(site, visit_row(pull.nearest_row));
  }

  /// Searches along the model's step: further while the slope holds, shorter while it overshoots.
  bool try_step(Site& site) {
    const Vector step = curvature_.step_from(site);
    const double slope = dot(site.descent, step);
    if (!(slope > 0)) return false;
    // No optimum is further away than twice the mean distance.
    const double longest = 2 * site.pull.distance / site.pull.weight / std::sqrt(dot(step, step));
    double length = std::min(1.0, longest);
    Site next = visit(plus(site.point, length, step));
    while (dot(next.descent, step) > 0.9 * slope && length < longest) {
      length *= 4;
      Site further = visit(plus(site.point, length, step));
      if (next.improves_on(further)) break;
      next = std::move(further);
    }
    for (int tries = 0; tries < 8 && !next.improves_on(site); ++tries) {
      length /= 4;
      next = visit(plus(site.point, length, step));
    }
    curvature_.learn(site, next);
    return adopt(site, std::move(next));
  }

  /// Weiszfeld's own step, which in exact arithmetic always helps.
  bool try_plain_step(Site& site) {
    if (curvature_.empty()) return false;
    curvature_.forget();
    return try_step(site);
  }

 private:
  static bool adopt(Site& site, Site next) {
    if (!next.improves_on(site)) return false;
    site = std::move(next);
    return true;
  }

  const Table& table_;
  Weights weights_;
  Curvature curvature_;
  Index tried_row_ = -1;
  Index last_nearest_row_ = -1;
  double last_nearest_distance_ = 0;
};

}  // namespace

MedianReport geometric_median(const Table& table, Weights weights, const MedianOptions& options,
                              Progress& progress) {
  Solver solver(table, weights);
  Site site = solver.visit_row(table.rows / 2);
  bool moved = true;
  const auto optimal = [&] { return site.gradient_norm() <= options.tolerance; };
  for (Index iteration = 0; iteration < options.max_iter && !optimal() && moved; ++iteration) {
    moved = (solver.try_nearest_row(site, false) || solver.try_step(site) ||
             solver.try_nearest_row(site, true) || solver.try_plain_step(site));
    progress.step("median", site.pull.distance);
  }
  MedianReport report;
  report.status = moved ? Status::max_iter : Status::stalled;
  if (optimal()) report.status = Status::converged;
  report.distance = site.pull.distance;
  report.gradient_norm = site.gradient_norm();
  report.row = site.pull.nearest_distance == 0 ? table.stored_row(site.pull.nearest_row) : -1;
  report.point = std::move(site.point);
  return report;
}

}  // namespace mlopt
