#include "search/classifier.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "search/plane_landscape.hpp"

namespace mlopt {
namespace {

using Kind = MarginLoss::Kind;

/// With more than two classes, each stage takes the planes in turn.
class ClassifierSearch {
 public:
  ClassifierSearch(MarginPasses& passes, Index classes, const ClassifierOptions& options,
                   Random random, Progress& progress)
      : passes_(passes),
        options_(options),
        random_(random),
        progress_(progress),
        planes_(classes == 2 ? 1 : classes, Values(passes.scales().size() + 1)),
        penalty_(options.penalty / passes.mean_weight()) {}

  ClassifierReport run() {
    ClassifierReport report;
    find_start();
    report.start = in_user_units();
    evaluations_ = 0;
    if (options_.search.descent.step == 0) approach();
    if (planes_.size() > 1) {
      settle([&](Index label) { return search(label, 0).best.value; });
    }
    const Index each = divide_up(perturbations(), std::ssize(planes_));
    for (Index label = 0; label < std::ssize(planes_); ++label) {
      const SearchReport found = search(label, each);
      if (label == 0) report.search.first_value = found.first_value * passes_.mean_weight();
      report.search.perturbations += found.perturbations;
      report.search.improvements += found.improvements;
      report.search.status = found.status;
    }
    report.planes = in_user_units();
    report.evaluations = evaluations_;
    return report;
  }

 private:
  void find_start() { smooth_stage({.kind = Kind::robust_logistic}, 10 * penalty_, 1e-3); }

  /// Smooth stand-ins take a loss with corners most of the way, for far less than coordinates
  /// would.
  void approach() {
    if (options_.loss.hinges()) {
      for (const double rounding : {0.3, 0.03, 0.003})
        smooth_stage({.kind = Kind::rounded_hinge, .rounding = rounding}, penalty_, 1e-6);
    } else if (options_.loss.counts()) {
      const std::vector<Values> start = planes_;
      const double before = landscape(0, objective(0)).here().value;
      for (const double share : {1.0, 0.1, 0.01})
        smooth_stage({.kind = Kind::sigmoid}, share * penalty_, 1e-4);
      if (landscape(0, objective(0)).here().value <= before) return;
      for (Index label = 0; label < std::ssize(planes_); ++label) adopt(label, start[label]);
    }
  }

  void smooth_stage(MarginLoss loss, double penalty, double tolerance) {
    settle([&](Index label) {
      PlaneLandscape plane = landscape(label, objective(label, loss, penalty, tolerance));
      plane.begin_cycle();
      evaluations_ = plane.evaluations();
      adopt(label, plane.here().x);
      return plane.here().value;
    });
  }

  SearchReport search(Index label, Index perturbations) {
    SearchOptions options = options_.search;
    options.perturbations = perturbations;
    PlaneLandscape plane = landscape(label, objective(label));
    Progress scaled([&](const char* stage, Index, double value) {
      progress_.step(stage, value * passes_.mean_weight());
      return progress_.stopped();
    });
    SearchReport found = search_locally(plane, options, random_, scaled);
    evaluations_ = plane.evaluations();
    adopt(label, found.best.x);
    return found;
  }

  /// Repeats `improve(label)`, which returns the whole objective, until a round gains little.
  template <class Improve>
  void settle(const Improve& improve) {
    double value = std::numeric_limits<double>::infinity();
    for (int round = 0; round < 30 && !progress_.stopped(); ++round) {
      const double before = value;
      for (Index label = 0; label < std::ssize(planes_); ++label) value = improve(label);
      if (planes_.size() == 1 || before - value <= 5e-3 * value) return;
    }
  }

  PlaneObjective objective(Index label, MarginLoss loss, double penalty, double tolerance) {
    PlaneObjective result{.loss = loss,
                          .penalty = penalty,
                          .scale_free = loss.kind == Kind::count && planes_.size() == 1,
                          .tolerance = tolerance};
    if (planes_.size() > 1) result.constant = passes_.focus(label, loss);
    for (Index other = 0; other < std::ssize(planes_); ++other) {
      if (other != label) result.constant += result.penalty_of(planes_[other]);
    }
    return result;
  }

  PlaneObjective objective(Index label) {
    const MarginLoss loss = options_.loss;
    return objective(label, loss, loss.kind == Kind::count ? 0 : penalty_,
                     loss.smooth() ? 5e-5 : 1e-4);
  }

  PlaneLandscape landscape(Index label, const PlaneObjective& objective) {
    return {passes_, objective, planes_[label], evaluations_};
  }

  void adopt(Index label, const Values& plane) {
    planes_[label] = plane;
    if (planes_.size() > 1) passes_.fix_plane(label, plane);
  }

  /// Small problems have the most local minima, and can afford the most tries.
  [[nodiscard]] Index perturbations() const {
    if (options_.search.perturbations >= 0) return options_.search.perturbations;
    const Index size = passes_.stored_values() + (400 * std::ssize(planes_[0]));
    if (options_.loss.smooth()) return std::clamp<Index>(150'000 / size, 3, 20);
    if (options_.loss.hinges()) return std::clamp<Index>(1'000'000 / size, 2, 50);
    return std::clamp<Index>(25'000'000 / size, 3, 5000);
  }

  [[nodiscard]] Matrix in_user_units() const {
    const Index columns = std::ssize(passes_.scales());
    Matrix result(std::ssize(planes_), columns + 1);
    for (Index label = 0; label < result.rows(); ++label) {
      double* const plane = result[label];
      plane[columns] = planes_[label][columns];
      for (Index i = 0; i < columns; ++i) {
        plane[i] = planes_[label][i] / passes_.scales()[i];
        plane[columns] -= plane[i] * passes_.centres()[i];
      }
    }
    return result;
  }

  MarginPasses& passes_;
  const ClassifierOptions& options_;
  Random random_;
  Progress& progress_;
  std::vector<Values> planes_;
  double penalty_;
  Index evaluations_ = 0;
};

}  // namespace

ClassifierReport fit_classifier(MarginPasses& passes, Index classes,
                                const ClassifierOptions& options, Random random,
                                Progress& progress) {
  return ClassifierSearch(passes, classes, options, random, progress).run();
}

}  // namespace mlopt
