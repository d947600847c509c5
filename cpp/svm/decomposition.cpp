#include "svm/decomposition.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "svm/active_rows.hpp"

namespace mlopt {
namespace {

class Decomposition {
 public:
  Decomposition(const SupportProblem& problem, KernelPasses& passes, Progress& progress)
      : problem_(problem),
        passes_(passes),
        progress_(progress),
        all_{.rows = std::vector<Index>(problem.targets.size()),
             .residuals = problem.targets,
             .coefficients = Values(problem.targets.size()),
             .limits = problem.limits},
        measured_(problem.targets.size()) {
    std::iota(all_.rows.begin(), all_.rows.end(), 0);
  }

  SupportReport run(double allowed) {
    SupportReport report = measure();
    double goal = all_.size() > working_rows() ? 5 * allowed : allowed;
    for (int failures = 0;; goal = std::min(goal, allowed)) {
      const double violation = all_.extremes(problem_.epsilon).violation();
      if (violation <= allowed && report.gap <= problem_.tolerance * report.objective)
        return report;
      if (progress_.stopped() || steps_ >= problem_.max_iterations || failures == 4) {
        report.status = progress_.cause_of_end(failures < 4);
        return report;
      }
      goal = std::min(goal, violation / 3);
      const double before = report.objective - report.gap;
      const double gap = report.gap;
      descend(0.95 * goal, failures > 0);
      report = measure();
      // Neither the dual nor the gap has improved: rounding is in the way.
      if (report.objective - report.gap <= before + (1e-3 * gap) && report.gap >= gap / 2)
        ++failures;
    }
  }

 private:
  [[nodiscard]] Index working_rows() const {
    return all_.size() <= 768 || all_.size() > 4096 ? 1024 : 512;
  }

  /// Works on fewer and fewer rows, with residuals from float32 kernel values unless `precise`.
  void descend(double goal, bool precise) {
    active_ = all_;
    std::vector<Index> working;
    passes_.set_active(active_.rows);
    for (Index round = 0; !progress_.stopped() && steps_ < problem_.max_iterations; ++round) {
      const double violation = active_.extremes(problem_.epsilon).violation();
      if (!(violation > goal)) return;
      if (round % 4 == 0) shrink(violation, working);
      working = active_.choose_working_set(working, working_rows(), problem_.epsilon);
      const bool whole = std::ssize(working) == active_.size();
      if (!improve(working, whole ? goal : std::max(goal, 0.1 * violation), precise)) return;
      progress_.step("working set", dual_);
      check_interrupt();
    }
  }

  void shrink(double violation, std::vector<Index>& working) {
    const std::vector<Index> kept = active_.unsettled(problem_.epsilon, 0.3 * violation);
    if (active_.size() <= working_rows() / 2 || 10 * std::ssize(kept) > 7 * active_.size()) return;
    active_ = active_.at(kept);
    passes_.set_active(active_.rows);
    std::erase_if(working, [&](Index place) { return !std::ranges::binary_search(kept, place); });
    for (Index& place : working) place = std::ranges::lower_bound(kept, place) - kept.begin();
  }

  /// Returns whether anything moved.
  bool improve(const std::vector<Index>& working, double tolerance, bool precise) {
    ActiveRows some = active_.at(working);
    Subproblem part{
        .rows = std::move(some.rows),
        .residuals = std::move(some.residuals),
        .coefficients = some.coefficients,
        .limits = std::move(some.limits),
        .epsilon = problem_.epsilon,
        .tolerance = tolerance,
        .max_steps = std::min(problem_.max_iterations - steps_, 8 * std::ssize(working))};
    steps_ += passes_.optimise(part, precise);
    Combination change;
    for (Index i = 0; i < std::ssize(working); ++i) {
      if (part.coefficients[i] == some.coefficients[i]) continue;
      change.rows.push_back(part.rows[i]);
      change.coefficients.push_back(part.coefficients[i] - some.coefficients[i]);
      all_.coefficients[part.rows[i]] = active_.coefficients[working[i]] = part.coefficients[i];
    }
    passes_.subtract(change, precise, active_.residuals);
    double gain = 0;
    for (Index i = 0; i < std::ssize(working); ++i) {
      const double mean_residual = (part.residuals[i] + active_.residuals[working[i]]) / 2;
      gain +=
          ((part.coefficients[i] - some.coefficients[i]) * mean_residual) -
          (problem_.epsilon * (std::abs(part.coefficients[i]) - std::abs(some.coefficients[i])));
    }
    dual_ += gain;
    return gain > 0;
  }

  /// Brings every residual up to date in float64.
  SupportReport measure() {
    Combination change;
    for (Index row = 0; row < all_.size(); ++row) {
      if (all_.coefficients[row] == measured_[row]) continue;
      change.rows.push_back(row);
      change.coefficients.push_back(all_.coefficients[row] - measured_[row]);
    }
    passes_.subtract_exactly(change, all_.residuals);
    measured_ = all_.coefficients;

    SupportReport report{.coefficients = measured_,

                         .intercept = intercept(),
                         .iterations = steps_,
                         .method = "SMO on working sets"};
    for (Index row = 0; row < all_.size(); ++row) {
      const double miss = all_.residuals[row] - report.intercept;
      const double loss = all_.limits[row] * std::max(std::abs(miss) - problem_.epsilon, 0.0);
      report.objective +=
          loss + (measured_[row] * (problem_.targets[row] - all_.residuals[row]) / 2);
      report.gap += loss - (measured_[row] * miss) + (problem_.epsilon * std::abs(measured_[row]));
    }
    if (!std::isfinite(report.objective + report.gap)) reject_overflow();
    report.gap = std::max(report.gap, 0.0);
    dual_ = report.objective - report.gap;
    return report;
  }

  /// The mean of what the free rows ask for.
  [[nodiscard]] double intercept() const {
    double total = 0;
    double count = 0;
    for (Index row = 0; row < all_.size(); ++row) {
      const Prices prices = all_.prices(row, problem_.epsilon);
      if (prices.rise != prices.fall || all_.coefficients[row] == 0) continue;
      total += prices.rise;
      count += 1;
    }
    return count > 0 ? total / count : all_.extremes(problem_.epsilon).middle();
  }

  const SupportProblem& problem_;
  KernelPasses& passes_;
  Progress& progress_;
  /// Its residuals are those of `measured_`.
  ActiveRows all_;
  Values measured_;
  ActiveRows active_;
  double dual_ = 0;
  Index steps_ = 0;
};

}  // namespace

SupportReport solve_by_decomposition(const SupportProblem& problem, double violation,
                                     KernelPasses& passes, Progress& progress) {
  return Decomposition(problem, passes, progress).run(violation);
}

}  // namespace mlopt
