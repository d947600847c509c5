#include "constrained/interior_point.hpp"

#include <array>

namespace mlopt::smooth {
namespace {

/// One finite end of a multiplier's range. `room` is the multiplier's distance from it, and the
/// product of that and the slack is driven to 0.
struct RangeEnd {
  Index limit;
  /// 1 at the low end, and -1 at the high one.
  double sign;
  double slack;
  double room;
  double slack_change = 0;
  double room_change = 0;
  /// What the next Newton step should add to the product.
  double target = 0;
};

/// One limit of a constraint, with the equation a'd - value = sum(sign * slack) over its ends.
struct Limit {
  Index constraint;
  State side;
  double multiplier;
  /// The step's equation is a'(change of d) + compliance * (change of multiplier) = gap.
  double compliance = 0;
  double gap = 0;
  double change = 0;
};

class InteriorPoint {
 public:
  InteriorPoint(const Subproblem& subproblem, KktSystem& system)
      : qp_(subproblem), system_(system), d_(qp_.variables()) {}

  Step run() {
    start();
    const double first = mean_product(0);
    double residual_share = 1;
    for (int iteration = 0; iteration < 60 && factorise(); ++iteration) {
      const double product = mean_product(0);
      for (RangeEnd& end : ends_) end.target = -end.slack * end.room;
      find_direction();
      const double centring = std::pow(mean_product(longest_step()) / product, 3);
      for (RangeEnd& end : ends_)
        end.target += (centring * product) - (end.slack_change * end.room_change);
      const Values move = find_direction();
      if (!all_finite(move)) break;
      const double length = std::min(1.0, 0.995 * longest_step());
      take(length, move);
      residual_share *= 1 - length;
      if (residual_share < 1e-10 && mean_product(0) < 1e-13 * first) break;
    }
    return identified();
  }

 private:
  [[nodiscard]] bool is_fixed(Index j) const { return j >= qp_.rows() && qp_.is_equality(j); }

  /// Every product starts at the gain of a typical variable in a diagonal model.
  void start() {
    const Values& diagonal = system_.hessian().diagonal;
    double gain = 0;
    for (Index i = 0; i < qp_.variables(); ++i)
      gain += qp_.gradient[i] * qp_.gradient[i] / diagonal[i];
    Values lengths(qp_.variables());
    for (Index i = 0; i < qp_.variables(); ++i) lengths[i] = 1 / std::sqrt(diagonal[i]);
    for (Index j = 0; j < qp_.rows(); ++j) {
      const double unit = qp_.gross_change(j, lengths);
      if (unit > 0) gain += std::pow(qp_.limits.violation(j, 0) / unit, 2);
    }
    gain = gain > 0 ? gain / static_cast<double>(qp_.variables()) : 1;
    rescale(lengths, std::sqrt(gain));
    for (Index j = 0; j < qp_.constraints(); ++j) {
      const double unit = qp_.gross_change(j, lengths) + qp_.limits.violation(j, 0);
      if (is_fixed(j) || unit == 0) continue;
      if (qp_.limits.lower[j] > -HUGE_VAL) add_limit(j, State::at_lower, unit, gain);
      if (qp_.limits.upper[j] < HUGE_VAL && !qp_.is_equality(j))
        add_limit(j, State::at_upper, unit, gain);
    }
  }

  void add_limit(Index j, State side, double unit, double product) {
    const double sign = side == State::at_lower ? 1 : -1;
    const double cap = qp_.caps[j];
    const double slack = unit + std::max(-sign * limit_of(qp_.limits, j, side), 0.0);
    const double size = qp_.is_equality(j) ? 0 : std::min(product / slack, cap / 2);
    const auto add_end = [&](double its_sign, double room) {
      if (room == HUGE_VAL) return;
      ends_.push_back(
          {.limit = std::ssize(limits_), .sign = its_sign, .slack = product / room, .room = room});
    };
    add_end(sign, qp_.is_equality(j) ? cap : size);
    add_end(-sign, cap - size);
    limits_.push_back({.constraint = j, .side = side, .multiplier = sign * size});
  }

  [[nodiscard]] double mean_product(double length) const {
    double sum = 0;
    for (const RangeEnd& end : ends_)
      sum += (end.slack + (length * end.slack_change)) * (end.room + (length * end.room_change));
    return sum / static_cast<double>(std::max<Index>(std::ssize(ends_), 1));
  }

  /// The two limits of a constraint act as springs side by side.
  bool factorise() {
    for (Limit& limit : limits_) limit.compliance = 0;
    for (const RangeEnd& end : ends_) limits_[end.limit].compliance += end.slack / end.room;
    compliances_.assign(qp_.constraints(), 0);
    for (const Limit& limit : limits_) compliances_[limit.constraint] += 1 / limit.compliance;
    for (Index j = 0; j < qp_.constraints(); ++j)
      compliances_[j] = is_fixed(j) ? 0 : 1 / compliances_[j];
    return system_.factorise(compliances_);
  }

  Values find_direction() {
    Values force = scaled(moved(qp_.gradient, 1, system_.hessian().times(d_)), -1);
    for (Limit& limit : limits_) {
      qp_.add_normal(force, limit.multiplier, limit.constraint);
      limit.gap =
          limit_of(qp_.limits, limit.constraint, limit.side) - qp_.change(limit.constraint, d_);
    }
    for (const RangeEnd& end : ends_)
      limits_[end.limit].gap += end.sign * (end.slack + (end.target / end.room));
    Values gaps(qp_.constraints());
    for (const Limit& limit : limits_)
      gaps[limit.constraint] += limit.gap * compliances_[limit.constraint] / limit.compliance;
    KktSystem::Solution found = system_.solve(force, gaps, 1);
    // The stiffer limit of a constraint takes what the other leaves of the multiplier's change,
    // which avoids dividing by a compliance that is nearly 0.
    const auto is_softer = [&](const Limit& limit) {
      const double ratio = limit.compliance / compliances_[limit.constraint];
      return ratio > (limit.side == State::at_lower ? 2.001 : 1.999);
    };
    for (Limit& limit : limits_) {
      if (!is_softer(limit)) continue;
      limit.change = (limit.gap - qp_.change(limit.constraint, found.d)) / limit.compliance;
      found.multipliers[limit.constraint] -= limit.change;
    }
    for (Limit& limit : limits_) {
      if (!is_softer(limit)) limit.change = found.multipliers[limit.constraint];
    }
    for (RangeEnd& end : ends_) {
      end.room_change = end.sign * limits_[end.limit].change;
      end.slack_change = (end.target - (end.slack * end.room_change)) / end.room;
    }
    return std::move(found.d);
  }

  [[nodiscard]] double longest_step() const {
    double length = 1 / 0.995;
    for (const RangeEnd& end : ends_) {
      if (end.slack_change < 0) length = std::min(length, -end.slack / end.slack_change);
      if (end.room_change < 0) length = std::min(length, -end.room / end.room_change);
    }
    return length;
  }

  void take(double length, const Values& move) {
    add_multiple(d_, length, move);
    for (Limit& limit : limits_) limit.multiplier += length * limit.change;
    for (RangeEnd& end : ends_) {
      end.slack += length * end.slack_change;
      end.room += length * end.room_change;
    }
  }

  /// A multiplier is at an end of its range if its room was shrinking faster than the slack.
  [[nodiscard]] Step identified() const {
    States sides;
    for (const Limit& limit : limits_) sides.push_back(limit.side);
    for (const RangeEnd& end : ends_) {
      if (end.room_change / end.room >= end.slack_change / end.slack) continue;
      const Limit& limit = limits_[end.limit];
      const bool capped = std::abs(limit.multiplier) > qp_.caps[limit.constraint] / 2;
      if (capped) {
        sides[end.limit] = State::broken;
      } else if (!qp_.is_equality(limit.constraint)) {
        sides[end.limit] = State::inactive;
      }
    }
    Step step{
        .d = d_, .multipliers = Values(qp_.constraints()), .states = States(qp_.constraints())};
    for (Index k = 0; k < std::ssize(limits_); ++k) {
      if (sides[k] == State::inactive) continue;
      step.states[limits_[k].constraint] = sides[k];
      step.multipliers[limits_[k].constraint] = limits_[k].multiplier;
    }
    return step;
  }

  const Subproblem& qp_;
  KktSystem& system_;
  Values d_;
  std::vector<Limit> limits_;
  std::vector<RangeEnd> ends_;
  Values compliances_;
};

}  // namespace

Step solve_by_interior_point(const Subproblem& subproblem, KktSystem& system) {
  return InteriorPoint(subproblem, system).run();
}

}  // namespace mlopt::smooth
