// No one descent suits every function, so the search finds out which suit this one.
//
// A narrow descent finds the bottom of the valley that it starts in: by quasi-Newton steps if the
// function is smooth, and along the coordinates if not. A wide descent adapts a covariance, and so
// sees past ripples and follows ridges of corners. The two kinds share the evaluations.
#include "search/function_search.hpp"

#include <cmath>
#include <stdexcept>
#include <utility>

#include "search/covariance_descent.hpp"
#include "search/smooth_descent.hpp"

namespace mlopt {
namespace {

/// A covariance of more variables takes too many evaluations to learn.
constexpr Index largest_covariance = 64;

class Descents {
 public:
  Descents(FunctionLandscape& landscape, const SearchOptions& options, Random& random)
      : landscape_(landscape),
        options_(options),
        random_(random),
        size_(std::ssize(landscape.scales())),
        // Narrow descents do what small populations are best at.
        population_(3 * least_population(size_)) {}

  /// The descent for the driver's next start.
  Location next() {
    if (best_.x.empty()) return best_ = first();
    if (!std::exchange(knows_if_separable_, true) && hop_if_separable())
      return best_ = landscape_.here();
    const Index before = landscape_.evaluations();
    const bool wide = is_turn_of_wide();
    if (wide) {
      descend_widely();
    } else {
      descend_narrowly();
    }
    (wide ? wide_evaluations_ : narrow_evaluations_) += landscape_.evaluations() - before;
    if (landscape_.here().value < best_.value) {
      if (!is_in_best_valley()) wide_leads_ = wide;
      best_ = landscape_.here();
    }
    return landscape_.here();
  }

  /// Gives the best point its last digits.
  Location finish() {
    if (!has_hopped_) hop();
    const bool certified = descend_smoothly(landscape_);
    const double before = landscape_.here().value;
    descend_along_coordinates();
    const bool is_settled =
        certified && smooth_ && before - landscape_.here().value <= 1e-12 * std::abs(before);
    if (!is_settled && size_ <= largest_covariance) {
      descend_by_covariance(
          landscape_, {.spread = 1e-3, .population = least_population(size_), .rival = HUGE_VAL},
          random_);
    }
    return landscape_.here();
  }

 private:
  /// The function counts as smooth if the coordinates add nothing to quasi-Newton steps.
  Location first() {
    const double start = landscape_.here().value;
    descend_smoothly(landscape_);
    const double after_steps = landscape_.here().value;
    landscape_.go_to(landscape_.here().x);
    descend_along_coordinates();
    smooth_ = after_steps - landscape_.here().value < 1e-4 * (start - after_steps);
    narrow_evaluations_ = landscape_.evaluations();
    return landscape_.here();
  }

  /// A long zigzag is better left to the covariance.
  void descend_along_coordinates() {
    CoordinateOptions options = options_.descent;
    if (size_ <= largest_covariance)
      options.max_evaluations =
          std::min(options.max_evaluations, landscape_.evaluations() + (40 * (size_ + 1)));
    landscape_.return_to(descend_coordinates(landscape_, options, random_));
  }

  void hop() {
    has_hopped_ = true;
    landscape_.hop_coordinates(options_.perturbations / 3, random_);
  }

  /// Where the variables act apart, hops find the best valley of each at once.
  bool hop_if_separable() {
    const Location start = landscape_.here();
    if (start.value >= best_.value) landscape_.return_to(best_);
    if (!landscape_.seems_separable(random_)) {
      if (landscape_.here().value >= best_.value) landscape_.return_to(start);
      return false;
    }
    hop();
    descend_smoothly(landscape_);
    return true;
  }

  /// The kind that found the best valley gets the larger share.
  [[nodiscard]] bool is_turn_of_wide() const {
    const double ratio = wide_leads_ ? 8 : 1;
    return size_ <= largest_covariance && static_cast<double>(wide_evaluations_) <
                                              ratio * static_cast<double>(narrow_evaluations_);
  }

  /// Each has a larger population than the last: Auger and Hansen, IEEE CEC (2005).
  void descend_widely() {
    descend_by_covariance(
        landscape_, {.spread = 0.8, .population = population_, .rival = best_.value}, random_);
    population_ = std::min(2 * population_, 16 * least_population(size_));
  }

  void descend_narrowly() {
    if (smooth_) {
      descend_smoothly(landscape_, best_);
    } else {
      descend_along_coordinates();
    }
    landscape_.note_perturbation(!is_in_best_valley());
  }

  [[nodiscard]] bool is_in_best_valley() const { return landscape_.is_near(best_.x, 0.05); }

  FunctionLandscape& landscape_;
  const SearchOptions& options_;
  Random& random_;
  Index size_;
  Index population_;
  Location best_;
  bool smooth_ = true;
  bool knows_if_separable_ = false;
  bool has_hopped_ = false;
  bool wide_leads_ = false;
  Index narrow_evaluations_ = 0;
  Index wide_evaluations_ = 0;
};

}  // namespace

FunctionReport search_function(const BoundedFunction& problem, const Values& start,
                               const SearchOptions& options, Random random, Progress& progress) {
  FunctionLandscape landscape(problem, start, options.descent.max_evaluations);
  const double start_value = landscape.here().value;
  if (!std::isfinite(start_value)) throw std::invalid_argument("fun must be finite at x0.");
  const bool adaptive = options.descent.step == 0;
  Descents descents(landscape, options, random);
  SearchReport report =
      search_locally(landscape, options, random, progress,
                     adaptive ? Descent([&] { return descents.next(); }) : Descent());
  if (report.status == Status::converged && !landscape.diverged()) {
    // Descents only had to tell the valleys apart.
    landscape.return_to(report.best);
    landscape.tighten();
    report.best =
        adaptive ? descents.finish() : descend_coordinates(landscape, options.descent, random);
    progress.step("descent", report.best.value);
  }
  if (landscape.diverged()) report.status = Status::diverged;
  return {.search = report, .start_value = start_value, .evaluations = landscape.evaluations()};
}

}  // namespace mlopt
