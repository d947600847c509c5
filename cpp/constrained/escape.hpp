// Leaves a saddle, a maximum or an inflection.
#pragma once

#include <optional>

#include "constrained/planner.hpp"

namespace mlopt::smooth {

struct EscapeOptions {
  /// How far each variable may sensibly move.
  Values reach;
  /// The decrease that the planned step could explain.
  double margin = 0;
  /// Where the curvature vanishes, only values further off can tell a minimum from an inflection.
  bool try_flattest = false;
};

/// Looks along both senses of the directions of negative curvature, bending to stay on the measured
/// constraints, for a point that is clearly better. It is returned with its derivatives.
std::optional<Point> escape(Problem& problem, const Planner& planner, const Point& from,
                            const Measurement& found, const EscapeOptions& options);

}  // namespace mlopt::smooth
