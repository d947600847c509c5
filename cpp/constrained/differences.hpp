// Finite differences whose steps follow the function's own noise and curvature.
#pragma once

#include <optional>

#include "constrained/function.hpp"

namespace mlopt::smooth {

/// A second difference of this many times the noise gives the curvature to four digits, and is
/// still short enough for the third derivative not to matter.
constexpr double clear_signal = 1e4;

/// The Jacobian of one function. Each variable's step is kept from one point to the next, and is
/// adjusted until its second difference stands clear of the noise, so no step depends on the origin
/// or the units. Gill, Murray, Saunders and Wright, "Computing forward-difference intervals for
/// numerical optimization", SIAM J. Sci. Stat. Comput. 4 (1983).
class Differences {
 public:
  struct Place {
    const Function& function;
    const Box& bounds;
    const Values& lengths;
    const Values& x;
    Values values;
    Values noise;
  };

  /// Forward differences take half the calls, and give about half the digits. The first Jacobian
  /// is always of second order, since that finds the steps.
  SparseRows jacobian(const Place& place, bool second_order);

 private:
  /// A parabola through three points: its slopes, and its second differences over `step`.
  struct Parabola {
    double step;
    Values slopes;
    Values second_differences;
  };

  Values second_order_slopes(const Place& place, Index variable);
  [[nodiscard]] double forward_step(const Place& place, Index variable) const;
  Values forward_slopes(const Place& place, Index variable);
  SparseRows forward_gradient_in_one_call(const Place& place);
  static std::optional<Parabola> parabola(const Place& place, Index variable, double step);
  static double better_step(const Place& place, Index variable, const Parabola& found);

  Values steps_;
};

}  // namespace mlopt::smooth
