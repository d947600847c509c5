// A positive definite model B of the Lagrangian's Hessian, which solves its own subproblems.
#pragma once

#include <memory>

#include "constrained/curvature.hpp"
#include "constrained/subproblem.hpp"

namespace mlopt::smooth {

struct Bend {
  Values direction;
  double curvature;
};

struct Measurement {
  /// Whether every probe was finite.
  bool complete = true;
  /// Whether the model now holds the curvature in every direction, and not only along one step.
  bool lasting = true;
  /// Directions of negative curvature, the most negative first.
  std::vector<Bend> downward;
  /// The direction of least curvature, if there is any, and whether noise hides some curvature.
  Values flattest;
  bool singular = false;
  /// What to add to a gradient that came from differences, or nothing.
  Values gradient_correction;
  /// Along `flattest`, over a step of the variables' lengths.
  double least_curvature = HUGE_VAL;

  void note(const Values& direction, double curvature, double noise, const Values& lengths) {
    const double relative = curvature / std::pow(extent(direction, lengths), 2);
    const bool least = relative < least_curvature;
    singular |= std::abs(curvature) <= noise;
    if (curvature < -noise)
      downward.insert(least ? downward.begin() : downward.end(),
                      {.direction = direction, .curvature = curvature});
    if (!least) return;
    least_curvature = relative;
    flattest = direction;
  }
};

/// A step, and the change that it made to the Lagrangian's gradient.
struct Move {
  Values step;
  Values change;
  /// The part from the functions that lack a Hessian, if some have one.
  Values change_without_hessians;
};

class Model {
 public:
  virtual ~Model() = default;

  /// Forgets all that was learnt.
  virtual void reset(const Values& diagonal) = 0;
  [[nodiscard]] virtual Values diagonal() const = 0;

  /// `guess` is a working set to start from, and may be empty.
  virtual Step solve(const Subproblem& subproblem, const States& guess) = 0;

  virtual void update(Move move) = 0;
  /// Takes in the Hessians that are given, at each new point.
  virtual void follow_hessians(Curvature& curvature, const Subproblem& subproblem,
                               const States& held) = 0;

  /// Makes the next step Newton's, among the moves that keep the `held` constraints at their
  /// limits. A negative curvature is replaced by its size.
  virtual Measurement measure(Curvature& curvature, const Subproblem& subproblem,
                              const States& held) = 0;
};

/// Powell's damping: mixes B s into the change y until s'y is at least a fifth of s'Bs, so that the
/// BFGS update stays positive definite. Nocedal and Wright, Numerical Optimization, section 18.3.
inline void damp(Values& change, const Values& step, const Values& modelled_change) {
  const double modelled = inner(step, modelled_change);
  const double found = inner(step, change);
  if (found >= 0.2 * modelled) return;
  const double share = 0.8 * modelled / (modelled - found);
  rescale(change, share);
  add_multiple(change, 1 - share, modelled_change);
}

std::unique_ptr<Model> dense_model();
std::unique_ptr<Model> sparse_model();

}  // namespace mlopt::smooth
