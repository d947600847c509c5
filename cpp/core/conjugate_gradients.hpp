// Solves a positive definite system that is known only by its products with vectors.
#pragma once

#include <cmath>
#include <utility>

#include "core/vectors.hpp"

namespace mlopt {

/// From zero, scaled by `diagonal`, until the scaled residual has shrunk by `tolerance`. The caller
/// supplies the products, so that several systems can share a pass. `diagonal` must outlive this.
class ConjugateGradients {
 public:
  ConjugateGradients(const Values& diagonal, Values right_side, double tolerance,
                     Index max_iterations)
      : diagonal_(diagonal),
        residual_(std::move(right_side)),
        scaled_(residual_.size()),
        solution_(residual_.size()),
        max_iterations_(max_iterations),
        square_(scale_residual()),
        goal_(square_ * tolerance * tolerance),
        direction_(scaled_) {}

  [[nodiscard]] bool done() const { return !(square_ > goal_) || iterations_ >= max_iterations_; }
  [[nodiscard]] const Values& direction() const { return direction_; }
  [[nodiscard]] const Values& solution() const { return solution_; }
  [[nodiscard]] Index iterations() const { return iterations_; }

  /// `image` is the matrix times `direction`.
  void advance(const Values& image) {
    const double step = square_ / inner(direction_, image);
    if (step <= 0 || !std::isfinite(step)) goal_ = HUGE_VAL;
    if (done()) return;
    add_multiple(solution_, step, direction_);
    add_multiple(residual_, -step, image);
    const double last = std::exchange(square_, scale_residual());
    const double kept = square_ / last;
    for (Index i = 0; i < std::ssize(scaled_); ++i)
      direction_[i] = scaled_[i] + (kept * direction_[i]);
    ++iterations_;
  }

 private:
  double scale_residual() {
    for (Index i = 0; i < std::ssize(scaled_); ++i) scaled_[i] = residual_[i] / diagonal_[i];
    return inner(scaled_, residual_);
  }

  const Values& diagonal_;
  Values residual_;
  Values scaled_;
  Values solution_;
  Index max_iterations_;
  double square_;
  double goal_;
  Values direction_;
  Index iterations_ = 0;
};

}  // namespace mlopt
