// The units of a lone point, from how the functions behave around it.
#pragma once

#include "constrained/units.hpp"

namespace mlopt::smooth {

/// Walks along each variable by steps that grow tenfold, until some function leaves its parabola.
/// That distance is the variable's length. One that stays on its parabolas takes its length from
/// the objective's unit, which comes from the others, or from the multipliers in `step` against the
/// curvature. Only a problem with no scale of its own, such as a plain quadratic, takes `scales`.
///
/// The point's noise must have been measured. A length below `shortest` counts as none.
Units survey(Problem& problem, const Point& point, const Step& step, const Values& scales,
             const Values& shortest);

}  // namespace mlopt::smooth
