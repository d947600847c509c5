#include "constrained/escape.hpp"

#include "constrained/line_search.hpp"

namespace mlopt::smooth {
namespace {

constexpr Index most_directions = 4;

class Escape {
 public:
  Escape(Problem& problem, const Planner& planner, const Point& from, const EscapeOptions& options)
      : problem_(problem),
        planner_(planner),
        from_(from),
        reach_(options.reach),
        merit_(problem.limits(), strict_weights()),
        needed_(options.margin + (10 * merit_.noise(from))) {}

  /// The trials shrink from about the variables' reach to where the curvature could just be seen.
  [[nodiscard]] std::optional<Point> along_bend(const Bend& bend) const {
    const double visible = std::sqrt(needed_ / -bend.curvature);
    const double longest = std::max(within_reach(bend.direction), 30 * visible);
    return try_lengths(bend.direction, longest, 2 * visible);
  }

  /// The reach may be too short for any change to show, so it first grows until one does.
  [[nodiscard]] std::optional<Point> along_flat(const Values& direction) const {
    double length = within_reach(direction);
    const auto is_level = [&] {
      const Point to = problem_.at(moved(from_.x, length, direction));
      return to.x != from_.x && std::abs(merit_.decrease(from_, to)) <= needed_;
    };
    for (int trial = 0; trial < 6 && is_level(); ++trial) length *= 200;
    return try_lengths(direction, length, length / 1e3);
  }

 private:
  [[nodiscard]] double within_reach(const Values& direction) const {
    return 0.3 / extent(direction, reach_);
  }

  [[nodiscard]] std::optional<Point> try_lengths(const Values& direction, double length,
                                                 double shortest) const {
    for (int trial = 0; trial < 12 && length >= shortest; ++trial) {
      for (const double sense : {1, -1}) {
        if (auto better = try_point(moved(from_.x, sense * length, direction))) return better;
      }
      length /= 15;
    }
    return std::nullopt;
  }

  /// Far enough above the multipliers that no violation can pass for a gain.
  [[nodiscard]] Values strict_weights() const {
    Values weights = planner_.prices();
    for (Index row = 1; row < problem_.rows(); ++row) {
      const double multiplier = std::abs(planner_.step().multipliers[row]);
      const bool broken = planner_.step().states[row] == State::broken;
      weights[row] = broken ? multiplier : weights[row] + (4 * multiplier);
    }
    return weights;
  }

  [[nodiscard]] std::optional<Point> try_point(const Values& x) const {
    Point to = problem_.at(x);
    for (int corrections = 0; all_finite(to.values); ++corrections) {
      if (merit_.decrease(from_, to) > needed_)
        return problem_.differentiate(to, planner_.scales()) ? std::optional(to) : std::nullopt;
      // To first order, a correction leaves the Lagrangian as it is.
      const Values rises = moved(to.values, -1, from_.values);
      if (corrections == 3 || inner(planner_.step().lagrangian_weights(), rises) > -needed_) break;
      to = problem_.at(moved(to.x, 1, planner_.correction(to, planner_.measured())));
    }
    return std::nullopt;
  }

  Problem& problem_;
  const Planner& planner_;
  const Point& from_;
  const Values& reach_;
  Merit merit_;
  double needed_;
};

}  // namespace

std::optional<Point> escape(Problem& problem, const Planner& planner, const Point& from,
                            const Measurement& found, const EscapeOptions& options) {
  const Escape search(problem, planner, from, options);
  if (found.downward.empty() && options.try_flattest && !found.flattest.empty())
    return search.along_flat(found.flattest);
  for (Index k = 0; k < std::min(std::ssize(found.downward), most_directions); ++k) {
    if (auto better = search.along_bend(found.downward[k])) return better;
  }
  return std::nullopt;
}

}  // namespace mlopt::smooth
