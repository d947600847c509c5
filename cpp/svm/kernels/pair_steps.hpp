// Sequential minimal optimisation on a working set whose kernel matrix is at hand.
//
// Each step raises one coefficient and lowers another by as much. The first is the one that most
// wants to rise, and the second gains most with it (Fan, Chen and Lin's choice).
#pragma once

#include <algorithm>
#include <vector>

#include "core/lanes.hpp"
#include "svm/optimality.hpp"

MLOPT_KERNELS_BEGIN

class PairSteps {
 public:
  /// `lines` hold the kernel over `unit`, with finite padding. At most 2,048 rows.
  PairSteps(Subproblem& problem, const float* const* lines, double unit)
      : problem_(problem),
        lines_(lines),
        count_(std::ssize(problem.rows)),
        padded_(round_up(count_, lanes)),
        unit_(unit),
        residuals_(padded_),
        rises_(padded_, -far),
        falls_(padded_, far),
        diagonal_(padded_, 1) {
    const Extremes extremes =
        find_extremes(problem.residuals, problem.coefficients, problem.limits, problem.epsilon);
    scale_ = std::max(extremes.violation(), 1e-300);
    for (Index i = 0; i < count_; ++i) {
      // Each is measured from the kink that it is beside, to keep its digits in float32.
      const double side = problem.coefficients[i] != 0 ? problem.coefficients[i]
                                                       : problem.residuals[i] - extremes.middle();
      kinks_.push_back(side > 0 ? problem.epsilon : -problem.epsilon);
      residuals_[i] = limited(problem.residuals[i] - extremes.middle() - kinks_[i]);
      diagonal_[i] = lines[i][i];
      update_room(i);
    }
  }

  Index run() {
    const auto tolerance = static_cast<float>(std::max(problem_.tolerance / scale_, 1e-4));
    Index steps = 0;
    for (Index up = move(0, 0, 0); steps < problem_.max_steps; ++steps) {
      const float rise = residuals_[up] + rises_[up];
      const Index down = choose_partner(up, rise, tolerance);
      if (down < 0) break;
      const float bend =
          std::max(diagonal_[up] + diagonal_[down] - (2 * lines_[up][down]), least_bend);
      double& raised = problem_.coefficients[up];
      double& lowered = problem_.coefficients[down];
      const double top = raised < 0 ? 0 : problem_.limits[up];
      const double bottom = lowered > 0 ? 0 : -problem_.limits[down];
      const double wanted = (rise - residuals_[down] - falls_[down]) / bend * (scale_ / unit_);
      const double step = std::min({wanted, top - raised, lowered - bottom});
      raised = step == top - raised ? top : raised + step;
      lowered = step == lowered - bottom ? bottom : lowered - step;
      update_room(up);
      update_room(down);
      up = move(up, down, static_cast<float>(step * (unit_ / scale_)));
    }
    return steps;
  }

 private:
  static constexpr float far = 1e15F;
  static constexpr float least_bend = 1e-12F;
  static constexpr std::int32_t place_bits = 2047;

  [[nodiscard]] float limited(double value) const {
    return static_cast<float>(std::clamp(value / scale_, -1e12, 1e12));
  }

  void update_room(Index i) {
    const Prices prices =
        prices_of(kinks_[i], problem_.coefficients[i], problem_.limits[i], problem_.epsilon);
    rises_[i] = std::isinf(prices.rise) ? -far : limited(prices.rise);
    falls_[i] = std::isinf(prices.fall) ? far : limited(prices.fall);
  }

  /// A value's last bits give way to its place, so that one maximum finds both.
  MLOPT_INLINE static Floats placed(Floats values, Ints places) {
    return same_bits<Floats>((same_bits<Ints>(values) & ~place_bits) | places);
  }

  MLOPT_INLINE static float largest(Floats values) {
    float result = values[0];
    MLOPT_UNROLL
    for (int lane = 1; lane < lanes; ++lane) result = std::max(result, values[lane]);
    return result;
  }

  static Index place_of(float value) { return std::bit_cast<std::int32_t>(value) & place_bits; }

  /// Updates the residuals, and returns the row that most wants to rise.
  Index move(Index up, Index down, float step) {
    const float* raised = lines_[up];
    const float* lowered = lines_[down];
    float* const residuals = residuals_.data();
    const float* rises = rises_.data();
    Floats best = broadcast(-2 * far);
    Ints places = lane_numbers();
    for (Index i = 0, end = padded_; i < end; i += lanes, places += lanes) {
      const Floats values = load(residuals + i) - (step * (load(raised + i) - load(lowered + i)));
      store(residuals + i, values);
      best = max(best, placed(values + load(rises + i), places));
    }
    return place_of(largest(best));
  }

  /// Returns -1 if no row is further from `rise` than the tolerance.
  [[nodiscard]] Index choose_partner(Index up, float rise, float tolerance) const {
    const float* line = lines_[up];
    const float own = diagonal_[up];
    Floats best{};
    Floats widest{};
    Ints places = lane_numbers();
    for (Index i = 0; i < padded_; i += lanes, places += lanes) {
      const Floats gaps =
          max(rise - load(residuals_.data() + i) - load(falls_.data() + i), Floats{});
      const Floats bends =
          max(own + load(diagonal_.data() + i) - (2 * load(line + i)), broadcast(least_bend));
      widest = max(widest, gaps);
      best = max(best, placed((gaps * gaps / bends) + 1e-30F, places));
    }
    return largest(widest) > tolerance ? place_of(largest(best)) : -1;
  }

  Subproblem& problem_;
  const float* const* lines_;
  Index count_;
  Index padded_;
  double unit_;
  /// The unit of the residuals: the violation at the start.
  double scale_ = 1;
  Values kinks_;
  std::vector<float> residuals_;
  /// What turns a residual into the price of a rise, and of a fall.
  std::vector<float> rises_;
  std::vector<float> falls_;
  std::vector<float> diagonal_;
};

MLOPT_KERNELS_END
