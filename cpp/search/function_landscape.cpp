#include "search/function_landscape.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace mlopt {
namespace {

/// A search that goes this many scales from its start has found no minimum.
constexpr double farthest = 1e30;

class FunctionLandscape final : public Landscape {
 public:
  FunctionLandscape(const BoundedFunction& problem, const Values& start, Index max_evaluations)
      : problem_(problem), start_(start), max_evaluations_(max_evaluations) {
    for (Index i = 0; i < std::ssize(start); ++i) {
      const double width = problem.upper[i] - problem.lower[i];
      scales_.push_back(std::isfinite(width) ? width / 4 : std::max(std::abs(start[i]), 1.0));
    }
    go_to(start);
  }

  void go_to(Values x) override {
    here_ = evaluated(std::move(x));
    strides_ = scales_;
    rescale(strides_, 0.05);
  }

  /// Brackets a minimum by growing steps, and then closes in by parabolas and golden sections.
  void search_line(const Direction& direction) override {
    const bool coordinate = direction.size() == 1;
    double& stride = coordinate ? strides_[direction[0].first] : mixed_stride_;
    const Values origin = here_.x;
    const auto probe = [&](double step) {
      const Location trial = evaluated(along(origin, direction, step));
      if (trial.value < here_.value) here_ = trial;
      return Probe{.step = step, .value = trial.value};
    };
    Probe middle{.step = 0, .value = here_.value};
    Probe far = probe(stride);
    Probe near = far.value < middle.value ? far : probe(-stride);
    if (near.value < far.value) std::swap(near, far);
    for (; far.value < middle.value && !diverged();
         far = probe((3 * middle.step) - (2 * near.step))) {
      near = middle;
      middle = far;
    }
    if (near.step > far.step) std::swap(near, far);
    close_in(probe, near, middle, far);
    stride = std::max(std::abs(middle.step), stride / 8);
    if (!coordinate) stride = std::clamp(stride, 1e-6, 1.0);
  }

  double try_step(const Direction& direction, double step) override {
    tried_ = evaluated(along(here_.x, direction, step));
    return tried_.value;
  }
  void take_step() override { here_ = tried_; }

  [[nodiscard]] double negligible(double gained) const override {
    return std::isfinite(gained) ? tolerance_ * gained : 0;
  }
  [[nodiscard]] double floor() const override { return diverged() ? HUGE_VAL : -HUGE_VAL; }

  void shape(Direction& direction) const override {
    for (auto& [coordinate, rate] : direction) rate *= scales_[coordinate];
  }

  /// A few coordinates or all of them.
  [[nodiscard]] Values perturbed(const Values& x, Random& random) const override {
    Values result = x;
    const double size = leap(random);
    const double share = random.uniform() < 0.5 ? 0 : random.uniform();
    const Index certain = random.below(std::ssize(x));
    for (Index i = 0; i < std::ssize(x); ++i) {
      if (i == certain || random.uniform() < share)
        result[i] += size * scales_[i] * random.normal();
    }
    return result;
  }

  [[nodiscard]] Values fresh_start(Random& random) const override {
    Values result = start_;
    for (Index i = 0; i < std::ssize(result); ++i) {
      const double width = problem_.upper[i] - problem_.lower[i];
      result[i] = std::isfinite(width) ? problem_.lower[i] + (width * random.uniform())
                                       : result[i] + (2 * scales_[i] * random.normal());
    }
    return result;
  }

  /// Moves one coordinate at a time to another valley and settles it there, until each has failed
  /// `patience` times in a row. That costs a line search, where a perturbation costs a descent.
  Location hop_coordinates(Location best, Index patience, Random& random) {
    for (Index i = 0; i < std::ssize(best.x); ++i) {
      Index left = patience;
      for (Index tried = 0; left-- > 0 && tried < 4 * patience; ++tried) {
        Values x = best.x;
        x[i] += leap(random) * scales_[i] * random.normal();
        go_to(std::move(x));
        if (std::isfinite(here_.value)) search_line({{i, 1}});
        if (here_.value < best.value && std::abs(here_.x[i] - best.x[i]) > 0.01 * scales_[i])
          left = patience;
        if (here_.value < best.value) best = here_;
        if (diverged()) return best;
      }
    }
    return best;
  }

  void tighten() { tolerance_ = 1e-10; }

  [[nodiscard]] bool diverged() const {
    for (Index i = 0; i < std::ssize(start_); ++i) {
      if (std::abs(here_.x[i] - start_[i]) > farthest * scales_[i]) return true;
    }
    return here_.value == -HUGE_VAL;
  }

 private:
  struct Probe {
    double step;
    double value;
  };

  /// In scales, over two orders of magnitude.
  static double leap(Random& random) { return 2 * std::pow(0.03, random.uniform()); }

  static Values along(Values x, const Direction& direction, double step) {
    for (const auto& [coordinate, rate] : direction) x[coordinate] += step * rate;
    return x;
  }

  /// Points outside the bounds are moved onto them.
  Location evaluated(Values x) {
    for (Index i = 0; i < std::ssize(x); ++i)
      x[i] = std::clamp(x[i], problem_.lower[i], problem_.upper[i]);
    if (x == here_.x) return here_;
    if (evaluations_ >= max_evaluations_) return {.x = std::move(x), .value = HUGE_VAL};
    ++evaluations_;
    const double value = problem_.function(x);
    return {.x = std::move(x), .value = std::isnan(value) ? HUGE_VAL : value};
  }

  template <class Evaluate>
  static void close_in(const Evaluate& probe, Probe left, Probe& middle, Probe right) {
    for (int round = 0; round < 6; ++round) {
      const double before = middle.step - left.step;
      const double after = right.step - middle.step;
      const double rise_left = left.value - middle.value;
      const double rise_right = right.value - middle.value;
      if (rise_left <= 0 && rise_right <= 0) return;
      double move = ((rise_left * after * after) - (rise_right * before * before)) /
                    (2 * ((rise_left * after) + (rise_right * before)));
      if (!std::isfinite(move)) move = after > before ? 0.38 * after : -0.38 * before;
      if (std::abs(move) <= 0.02 * std::abs(middle.step)) return;
      const Probe next = probe(middle.step + move);
      if (next.value < middle.value) {
        (move > 0 ? left : right) = middle;
        middle = next;
      } else {
        (move > 0 ? right : left) = next;
      }
    }
  }

  const BoundedFunction& problem_;
  Values start_;
  Index max_evaluations_;
  Values scales_;
  /// The first step of the next line search along each coordinate, and along other directions.
  Values strides_;
  double mixed_stride_ = 0.1;
  Location tried_;
  double tolerance_ = 1e-4;
};

}  // namespace

FunctionReport search_function(const BoundedFunction& problem, const Values& start,
                               const SearchOptions& options, Random random, Progress& progress) {
  FunctionLandscape landscape(problem, start, options.descent.max_evaluations);
  const double start_value = landscape.here().value;
  if (!std::isfinite(start_value)) throw std::invalid_argument("fun must be finite at x0.");
  SearchReport report = search_locally(landscape, options, random, progress);
  if (report.status == Status::converged && options.descent.step == 0 && !landscape.diverged())
    report.best = landscape.hop_coordinates(report.best, options.perturbations / 3, random);
  if (landscape.diverged()) {
    report.status = Status::diverged;
  } else if (report.status == Status::converged) {
    // Descents only had to tell the valleys apart. The best one now gets its digits.
    landscape.tighten();
    landscape.go_to(report.best.x);
    const Location polished = descend_coordinates(landscape, options.descent, random);
    if (polished.value < report.best.value) report.best = polished;
    progress.step("descent", report.best.value);
    if (landscape.diverged()) report.status = Status::diverged;
  }
  return {.search = report, .start_value = start_value, .evaluations = landscape.evaluations()};
}

}  // namespace mlopt
