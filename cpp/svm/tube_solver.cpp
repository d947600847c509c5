#include "svm/tube_solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/conjugate_gradients.hpp"
#include "core/errors.hpp"
#include "core/metric.hpp"

namespace mlopt {
namespace {

/// Newton's method sees only the rows near the tube's walls, and no scaling of the columns troubles
/// it. Where its matrix would be large, dual coordinate descent goes first.
class TubeSolver {
 public:
  TubeSolver(const TubeProblem& problem, TubePasses& passes, Progress& progress)
      : problem_(problem),
        passes_(passes),
        progress_(progress),
        constant_(problem.layout.positions.back()),
        plane_(problem.layout.size),
        total_limit_(std::reduce(problem.support.limits.begin(), problem.support.limits.end())) {
    const Table& table = problem.table;
    direct_ = table.columns <= std::clamp<Index>(table.rows / 2, 200, 1000);
    sweeps_first_ = !direct_ || (table.sparse() && table.columns > 200);
    best_.objective = best_.gap = std::numeric_limits<double>::infinity();
    best_.method = sweeps_first_ ? "dual coordinate descent" : "semismooth Newton";
  }

  SupportReport run() {
    if (!sweeps_first_ || !descend_coordinates()) take_newton_steps();
    if (!done()) certify();
    best_.iterations = steps_;
    if (!done()) best_.status = progress_.cause_of_end(out_of_steps());
    return best_;
  }

 private:
  [[nodiscard]] double allowed(double objective) const {
    return (problem_.support.tolerance * objective) +
           (1e-15 * total_limit_ * problem_.spread *
            (problem_.loss.smooth() ? problem_.spread : 1));
  }
  [[nodiscard]] bool done() const {
    return best_.gap <= allowed(best_.objective) && std::isfinite(best_.gap);
  }
  [[nodiscard]] bool out_of_steps() const { return steps_ >= problem_.support.max_iterations; }

  /// Without the intercept, which is not penalised.
  [[nodiscard]] double penalised_product(const Values& left, const Values& right) const {
    return inner(left, right) - (left[constant_] * right[constant_]);
  }
  [[nodiscard]] double objective(const TubeSummary& summary) const {
    return summary.loss + (penalised_product(plane_, plane_) / 2);
  }

  [[nodiscard]] Values gradient(const TubeSummary& summary) const {
    Values result = moved(summary.gradient, 1, plane_);
    result[constant_] = summary.gradient[constant_];
    return result;
  }

  [[nodiscard]] double gap(const TubeSummary& summary) const {
    Values slope = gradient(summary);
    slope[constant_] = 0;
    return std::max(summary.slack, 0.0) + (inner(slope, slope) / 2);
  }

  void certify() {
    passes_.predict(plane_);
    const TubeSummary summary = passes_.certify();
    if (!std::isfinite(objective(summary) + gap(summary))) reject_overflow();
    if (gap(summary) >= best_.gap) return;
    best_.plane = plane_;
    best_.coefficients = passes_.coefficients();
    best_.objective = objective(summary);
    best_.gap = gap(summary);
  }

  [[nodiscard]] Index sweeps_per_newton_step() const {
    const Table& table = problem_.table;
    const Index factorisation = table.columns * table.columns * (table.columns + 200) / 32;
    const Index sweep = table.rows * (40 + (2 * table.values_per_row()));
    return 3 + (factorisation / std::max<Index>(sweep, 1));
  }

  /// Returns false if it has stalled, or if Newton's method would now be quicker.
  bool descend_coordinates() {
    Random random(0);
    Values slacks;
    Index due = 0;
    while (!out_of_steps() && !progress_.stopped()) {
      const TubeSummary summary = passes_.sweep(plane_, random);
      ++steps_;
      progress_.step("coordinate descent", objective(summary));
      slacks.push_back(summary.slack);
      if (summary.slack <= allowed(objective(summary)) && steps_ >= due) {
        certify();
        due = steps_ + 1 + (steps_ / 16);
      }
      if (done()) return true;
      if (direct_ && steps_ > 12 * sweeps_per_newton_step()) break;
      // Without its matrix, a Newton step costs hundreds of passes, which only a small table can
      // readily afford.
      const bool small = problem_.table.rows * problem_.table.values_per_row() < 200'000;
      if (steps_ > 50 &&
          summary.slack > slacks[small ? steps_ - 21 : steps_ / 3] / (small ? 2 : 1.5))
        break;
    }
    if (out_of_steps() || progress_.stopped()) return true;
    best_.method = "dual coordinate descent, then semismooth Newton";
    return false;
  }

  void take_newton_steps() {
    const bool smooth = problem_.loss.smooth();
    double width = smooth ? 0 : problem_.spread;
    passes_.predict(plane_);
    for (int idle = 0; !out_of_steps() && !progress_.stopped() && idle < 8;) {
      const Index before = steps_;
      const TubeSummary summary = minimise_at(width);
      if (gap(summary) <= allowed(objective(summary))) certify();
      if (done()) return;
      passes_.remember();
      // Rounding grows as the width shrinks, so it narrows only while the slack is the larger part.
      if (summary.slack > allowed(objective(summary)) / 4)
        width = std::max(width / (steps_ - before > 6 ? 2 : 5), 1e-12 * problem_.spread) *
                static_cast<double>(!smooth);
      idle = gap(summary) < 0.9 * least_gap_ ? 0 : idle + 1;
      least_gap_ = std::min(least_gap_, gap(summary));
    }
  }

  /// Until a step would gain little beside the slack or, once that is small, until the gap is.
  TubeSummary minimise_at(double width) {
    for (int taken = 0;; ++taken) {
      TubeSummary summary = passes_.differentiate(width);
      const double enough = allowed(objective(summary));
      if ((gap(summary) <= enough && balanced(summary, enough)) || taken == 60 || out_of_steps() ||
          progress_.stopped())
        return summary;
      const Values slope = gradient(summary);
      Values direction = newton_direction(slope, width);
      const double promise = inner(direction, slope);
      if (!(promise > (summary.slack > enough ? 0.1 * summary.slack : 0))) return summary;
      rescale(direction, -1);
      const double step = search_line(direction, width, promise);
      add_multiple(plane_, step, direction);
      passes_.advance(step);
      ++steps_;
      progress_.step("Newton", objective(summary));
      if (step * promise < 1e-26 * objective(summary)) taken = 59;
    }
  }

  /// Whether the coefficients' sum is so near 0 that making it so will hardly change the gap.
  [[nodiscard]] bool balanced(const TubeSummary& summary, double enough) const {
    return std::abs(summary.gradient[constant_]) <=
           1e-6 * total_limit_ * enough / objective(summary);
  }

  Values newton_direction(const Values& slope, double width) {
    const Matrix lower = direct_ ? passes_.hessian() : Matrix();
    Values diagonal = direct_ ? Values(plane_.size()) : passes_.hessian_diagonal();
    // With no row at a wall, the intercept has no curvature of its own.
    const double least = 1e-6 * total_limit_ / static_cast<double>(problem_.table.rows) /
                         (width + problem_.loss.softness);
    for (Index i = 0; i < std::ssize(diagonal); ++i)
      diagonal[i] =
          ((direct_ ? lower[i][i] : diagonal[i]) * (1 + 4e-15)) + (i == constant_ ? least : 1);
    if (direct_) return Metric(std::move(diagonal), lower).solve(slope);
    ConjugateGradients method(diagonal, slope, 0.01, 300);
    while (!method.done()) {
      const Values& vector = method.direction();
      Values image = moved(passes_.hessian_times(vector), 1, vector);
      image[constant_] += (least - 1) * vector[constant_];
      method.advance(image);
    }
    return method.solution();
  }

  /// The slope along the line is increasing and piecewise linear: Newton's method within a bracket.
  double search_line(const Values& direction, double width, double promise) {
    passes_.aim(direction);
    const double start = penalised_product(plane_, direction);
    const double bend = penalised_product(direction, direction);
    double low = 0;
    double high = std::numeric_limits<double>::infinity();
    double step = 1;
    for (int tries = 0; tries < 60; ++tries) {
      const LineSlope found = passes_.slope_at(width, step);
      const double slope = found.slope + start + (step * bend);
      if (std::abs(slope) <= 0.1 * promise) return step;
      (slope < 0 ? low : high) = step;
      const double next = step - (slope / (found.bend + bend));
      const double middle = low == 0 ? high / 8 : std::min(4 * low, (low + high) / 2);
      step = next > low && next < high ? next : middle;
    }
    return low;
  }

  const TubeProblem& problem_;
  TubePasses& passes_;
  Progress& progress_;
  Index constant_;
  Values plane_;
  double total_limit_;
  /// Whether Newton's matrix is formed and factorised.
  bool direct_ = true;
  bool sweeps_first_ = false;
  SupportReport best_;
  double least_gap_ = std::numeric_limits<double>::infinity();
  Index steps_ = 0;
};

}  // namespace

SupportReport solve_tube(const TubeProblem& problem, TubePasses& passes, Progress& progress) {
  return TubeSolver(problem, passes, progress).run();
}

}  // namespace mlopt
