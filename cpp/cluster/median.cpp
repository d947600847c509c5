// The objective is convex, and smooth except at the rows. Away from them this is L-BFGS scaled by
// Weiszfeld's step. No smooth method lands on a kink, so a row that comes to dominate the
// curvature is tried as the answer itself.
#include "cluster/median.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cluster/kernels.hpp"
#include "core/secants.hpp"

namespace mlopt {
namespace {

/// A point and what was measured there.
struct Site {
  Values point;
  Pull pull;
  /// Minus the shortest subgradient: rows at the point resist the pull of the others.
  Values descent;

  [[nodiscard]] double gradient_norm() const {
    return std::sqrt(inner(descent, descent)) / pull.weight;
  }

  /// Near the optimum the objective is flat to rounding, and only the gradient can tell.
  [[nodiscard]] bool improves_on(const Site& other) const {
    const double gain = other.pull.distance - pull.distance;
    return std::abs(gain) > 1e-14 * pull.distance ? gain > 0
                                                  : gradient_norm() < other.gradient_norm();
  }
};

class Solver {
 public:
  Solver(const Table& table, Weights weights) : table_(table), weights_(weights) {}

  [[nodiscard]] Site visit(Values point) const {
    Pull pull = cluster_kernels().pull(table_, weights_, point.data());
    const double force = std::sqrt(inner(pull.force, pull.force));
    const double unresisted = force > pull.weight_at_point ? 1 - (pull.weight_at_point / force) : 0;
    Values descent = moved(Values(point.size()), unresisted, pull.force);
    return {.point = std::move(point), .pull = std::move(pull), .descent = std::move(descent)};
  }

  [[nodiscard]] Site visit_row(Index row) {
    tried_row_ = row;
    Values point(table_.columns);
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
    const Values step = curvature_.times(
        site.descent, [&](Values& vector) { rescale(vector, 1 / site.pull.stiffness); });
    const double slope = inner(site.descent, step);
    if (!(slope > 0)) return false;
    // No optimum is further away than twice the mean distance.
    const double longest = 2 * site.pull.distance / site.pull.weight / std::sqrt(inner(step, step));
    double length = std::min(1.0, longest);
    Site next = visit(moved(site.point, length, step));
    while (inner(next.descent, step) > 0.9 * slope && length < longest) {
      length *= 4;
      Site further = visit(moved(site.point, length, step));
      if (next.improves_on(further)) break;
      next = std::move(further);
    }
    for (int tries = 0; tries < 8 && !next.improves_on(site); ++tries) {
      length /= 4;
      next = visit(moved(site.point, length, step));
    }
    Secant secant(moved(next.point, -1, site.point), moved(site.descent, -1, next.descent));
    if (secant.product > 0 && site.pull.weight_at_point + next.pull.weight_at_point == 0)
      curvature_.add(std::move(secant));
    return adopt(site, std::move(next));
  }

  /// Weiszfeld's own step, which in exact arithmetic always helps.
  bool try_plain_step(Site& site) {
    if (curvature_.empty()) return false;
    curvature_.clear();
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
  Secants curvature_{6};
  Index tried_row_ = -1;
  Index last_nearest_row_ = -1;
  double last_nearest_distance_ = 0;
};

}  // namespace

MedianReport geometric_median(const Table& table, Weights weights, const MedianOptions& options,
                              Progress& progress) {
  Solver solver(table, weights);
  Site site = solver.visit_row(table.rows / 2);
  bool advanced = true;
  const auto optimal = [&] { return site.gradient_norm() <= options.tolerance; };
  for (Index iteration = 0; iteration < options.max_iter && !optimal() && advanced; ++iteration) {
    advanced = (solver.try_nearest_row(site, false) || solver.try_step(site) ||
                solver.try_nearest_row(site, true) || solver.try_plain_step(site));
    progress.step("median", site.pull.distance);
  }
  MedianReport report;
  report.status = advanced ? Status::max_iter : Status::stalled;
  if (optimal()) report.status = Status::converged;
  report.distance = site.pull.distance;
  report.gradient_norm = site.gradient_norm();
  report.row = site.pull.nearest_distance == 0 ? table.stored_row(site.pull.nearest_row) : -1;
  report.point = std::move(site.point);
  return report;
}

}  // namespace mlopt
