// What local search may ask of a problem.
#pragma once

#include <utility>
#include <vector>

#include "core/random.hpp"
#include "core/vectors.hpp"

namespace mlopt {

struct Location {
  Values x;
  double value = 0;
};

/// Coordinates, each with how far it moves for a step of 1.
using Direction = std::vector<std::pair<Index, double>>;

/// A function, and a walker's place on it.
class Landscape {
 public:
  virtual ~Landscape() = default;

  [[nodiscard]] const Location& here() const { return here_; }
  /// Evaluations of the function, or passes over the rows that cost about as much.
  [[nodiscard]] Index evaluations() const { return evaluations_; }

  virtual void go_to(Values x) = 0;

  /// Moves to the best point that it can find on a line through here.
  virtual void search_line(const Direction& direction) = 0;
  /// The value at a step along a line. `take_step` goes to the last one that was tried.
  virtual double try_step(const Direction& direction, double step) = 0;
  virtual void take_step() = 0;

  /// A chance to follow better directions than the coordinates, before each cycle of line searches.
  virtual void begin_cycle() {}
  /// A chance to recompute what a cycle has updated step by step.
  virtual void end_cycle() {}
  /// Whether a point can be least along every coordinate and still not be a minimum.
  [[nodiscard]] virtual bool has_corners() const { return true; }
  /// The gain that does not justify another cycle, in a descent that has gained this much.
  [[nodiscard]] virtual double negligible(double gained) const = 0;
  /// No value is below this.
  [[nodiscard]] virtual double floor() const = 0;

  /// Fits a direction of independent normal rates to the landscape's scales.
  virtual void shape(Direction& direction) const = 0;
  [[nodiscard]] virtual Values perturbed(const Values& x, Random& random) const = 0;
  [[nodiscard]] virtual Values fresh_start(Random& random) const = 0;

 protected:
  Location here_;
  Index evaluations_ = 0;
};

}  // namespace mlopt
