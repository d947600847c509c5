#include "search/smooth_descent.hpp"

#include <stdexcept>

#include "constrained/sqp.hpp"

namespace mlopt {
namespace {

/// Lets the SQP method call the function, for as long as that brings better points.
class SmoothDescent {
 public:
  SmoothDescent(FunctionLandscape& landscape, const Location& rival)
      : landscape_(landscape),
        rival_(rival),
        size_(std::ssize(landscape.scales())),
        values_{landscape.here().value},
        last_step_at_(landscape.evaluations()) {}

  bool run() {
    smooth::Function function;
    function.values = [this](const Values& x) {
      return x == landscape_.here().x ? Values{landscape_.here().value} : visit({x});
    };
    if (size_ <= largest_batch)
      function.batch = [this](const std::vector<Values>& points) { return visit(points); };
    smooth::Problem problem({function}, {.lower = {-HUGE_VAL}, .upper = {HUGE_VAL}},
                            landscape_.problem().bounds, {});
    const smooth::Options options{
        .tol = 1e-7,
        .max_iter = 30 * (size_ + 5),
        .scales = first_steps(),
        .observer = [this](Index, double value, const Values&) { return is_hopeless(value); }};
    try {
      const Values start = landscape_.here().x;
      return minimise(problem, start, options).ending == smooth::Ending::converged;
    } catch (const std::invalid_argument&) {
      return false;  // The start has no finite differences.
    }
  }

 private:
  /// A gradient's points take the square of this in memory.
  static constexpr Index largest_batch = 2000;

  /// Generous bounds say nothing of the function's detail.
  [[nodiscard]] Values first_steps() const {
    Values steps = landscape_.scales();
    for (Index i = 0; i < size_; ++i) {
      const double size = std::max(std::abs(landscape_.here().x[i]), 1.0);
      steps[i] = 0.2 * (steps[i] > 0 ? std::min(steps[i], 10 * size) : size);
    }
    return steps;
  }

  /// Only a point that beats its rival is worth a measurement of the curvature.
  Values visit(const std::vector<Values>& points) {
    const Index measurement =
        landscape_.here().value < rival_.value ? size_ * std::min<Index>(size_, 100) : 0;
    const Index patience = 30 + (8 * size_) + measurement;
    if (!landscape_.can_go_on() || landscape_.evaluations() - last_step_at_ > patience)
      throw smooth::BudgetSpent(smooth::Ending::stalled);
    return landscape_.visit(points);
  }

  bool is_hopeless(double value) {
    last_step_at_ = landscape_.evaluations();
    values_.push_back(value);
    const Index window = 3;
    if (value > rival_.value && landscape_.is_near(rival_.x, 0.01)) return true;
    if (std::ssize(values_) <= window || value < rival_.value) return false;
    const double recent_gain = values_[values_.size() - 1 - window] - value;
    return recent_gain < std::max(0.03 * (value - rival_.value),
                                  0.01 * landscape_.negligible(values_[0] - value));
  }

  FunctionLandscape& landscape_;
  const Location& rival_;
  Index size_;
  /// At the start, and after each step.
  Values values_;
  Index last_step_at_;
};

}  // namespace

bool descend_smoothly(FunctionLandscape& landscape, const Location& rival) {
  return std::isfinite(landscape.here().value) && SmoothDescent(landscape, rival).run();
}

}  // namespace mlopt
