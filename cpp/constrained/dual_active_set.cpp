#include "constrained/dual_active_set.hpp"

#include <optional>
#include <utility>

#include "core/interrupt.hpp"

namespace mlopt::smooth {
namespace {

/// The step is always the minimum over the working set, with multipliers within their ranges. Each
/// round takes a constraint that is missed and moves its multiplier until it holds or is capped.
class DualActiveSet {
 public:
  DualActiveSet(const Subproblem& subproblem, Matrix basis)
      : qp_(subproblem),
        set_(subproblem, std::move(basis)),
        step_{.d = Values(qp_.variables()),
              .multipliers = Values(qp_.constraints()),
              .states = States(qp_.constraints())},
        given_up_(qp_.constraints()) {}

  Step run(const States& guess) {
    start_from(guess);
    for (Index round = 0; round < 20 + (4 * qp_.constraints()); ++round) {
      const std::optional<Miss> miss = worst_miss();
      if (!miss) break;
      enforce(*miss);
      minimise_on_working_set();
      check_interrupt();
    }
    for (Index i = 0; i < qp_.variables(); ++i) {
      const Index j = qp_.rows() + i;
      if (at_limit(step_.states[j])) step_.d[i] = limit_of(qp_.limits, j, step_.states[j]);
    }
    return std::move(step_);
  }

 private:
  struct Miss {
    Index constraint;
    State side;
    /// The limit less the value. The multiplier moves in this direction.
    double gap;
  };

  [[nodiscard]] std::pair<double, double> multiplier_range(Index j, State side) const {
    const bool both = qp_.is_equality(j);
    return {both || side == State::at_upper ? -qp_.caps[j] : 0,
            both || side == State::at_lower ? qp_.caps[j] : 0};
  }

  /// Takes the equalities and the guess, and then drops those whose multipliers are out of range.
  void start_from(const States& guess) {
    for (Index j = qp_.constraints() - 1; j >= 0; --j) {
      if (qp_.is_equality(j) && set_.add_if_independent(j)) step_.states[j] = State::at_lower;
    }
    for (Index j = std::ssize(guess) - 1; j >= 0; --j) {
      if (!qp_.is_equality(j) && at_limit(guess[j]) &&
          std::isfinite(limit_of(qp_.limits, j, guess[j])) && set_.add_if_independent(j))
        step_.states[j] = guess[j];
    }
    for (bool dropped = true; dropped;) {
      const Values multipliers = minimise_on_working_set();
      dropped = false;
      for (Index k = set_.size() - 1; k >= 0; --k) {
        const Index j = set_.members()[k];
        const auto [least, most] = multiplier_range(j, step_.states[j]);
        step_.multipliers[j] = multipliers[k];
        if (multipliers[k] >= least && multipliers[k] <= most) continue;
        release(k, 0);
        dropped = true;
      }
    }
  }

  /// Computes the step afresh, since a sum of updates would keep the rounding of the longest one.
  /// Returns the members' multipliers.
  Values minimise_on_working_set() {
    Values gradient = qp_.gradient;
    for (Index j = 0; j < qp_.rows(); ++j) {
      if (step_.states[j] == State::broken) qp_.add_normal(gradient, -step_.multipliers[j], j);
    }
    Values multipliers = set_.coordinates(gradient);
    Values move = scaled(multipliers, -1);
    std::fill_n(move.begin(), set_.size(), 0);
    std::ranges::fill(step_.d, 0);
    set_.add_combination(step_.d, move);
    for (int refinement = 0; refinement < 2; ++refinement) {
      Values gaps(set_.size());
      for (Index k = 0; k < set_.size(); ++k) {
        const Index j = set_.members()[k];
        gaps[k] = limit_of(qp_.limits, j, step_.states[j]) - qp_.change(j, step_.d);
      }
      set_.solve_transposed(gaps);
      set_.add_combination(step_.d, gaps);
      for (Index k = 0; k < set_.size(); ++k) move[k] += gaps[k];
    }
    step_.curvature = inner(move, move);
    add_multiple(multipliers, 1, move);
    set_.solve(multipliers);
    return multipliers;
  }

  /// A broken row is also missed if the step has come to overshoot its limit.
  [[nodiscard]] std::optional<Miss> worst_miss() const {
    std::optional<Miss> worst;
    double largest = 0;
    for (Index j = 0; j < qp_.constraints(); ++j) {
      if (at_limit(step_.states[j]) || given_up_[j] != 0) continue;
      const double value = qp_.change(j, step_.d);
      const double multiplier = step_.multipliers[j];
      if (multiplier == 0 && qp_.limits.violation(j, value) == 0) continue;
      const bool lower = multiplier == 0 ? value < qp_.limits.lower[j] : multiplier > 0;
      const State side = lower ? State::at_lower : State::at_upper;
      const double gap = limit_of(qp_.limits, j, side) - value;
      const double size = qp_.gross_change(j, step_.d);
      if (gap * multiplier > 0 || std::abs(gap) <= qp_.tolerances[j] + (1e-10 * size)) continue;
      const double relative = std::abs(gap) / (size + std::abs(gap));
      if (relative <= largest) continue;
      largest = relative;
      worst = {.constraint = j, .side = side, .gap = gap};
    }
    return worst;
  }

  /// How far a multiplier can go at this rate, and where it then is.
  [[nodiscard]] std::pair<double, double> room(Index j, State side, double rate) const {
    const auto [least, most] = multiplier_range(j, side);
    const double end = rate > 0 ? most : least;
    return {rate == 0 ? HUGE_VAL : std::max((end - step_.multipliers[j]) / rate, 0.0), end};
  }

  void enforce(const Miss& miss) {
    const Index j = miss.constraint;
    const double sign = std::copysign(1.0, miss.gap);
    for (double gap = std::abs(miss.gap);;) {
      Values normal = set_.coordinates_of_normal(j);
      const double closing_rate = set_.free_part(normal, 1e-13);
      Values rates = scaled(normal, -sign);
      set_.solve(rates);

      const double to_limit = closing_rate > 0 ? gap / closing_rate : HUGE_VAL;
      auto [length, end] = room(j, miss.side, sign);
      Index blocking = -1;
      for (Index k = 0; k < set_.size(); ++k) {
        const Index member = set_.members()[k];
        const auto [its_length, its_end] = room(member, step_.states[member], rates[k]);
        if (its_length >= length) continue;
        length = its_length;
        end = its_end;
        blocking = k;
      }
      const double taken = std::min(length, to_limit);
      if (!std::isfinite(taken)) {  // Only rounding can make a bound impossible.
        given_up_[j] = 1;
        return;
      }
      for (Index k = 0; k < set_.size(); ++k)
        step_.multipliers[set_.members()[k]] += taken * rates[k];
      step_.multipliers[j] += sign * taken;
      if (to_limit <= length) {
        set_.add(j, std::move(normal));
        step_.states[j] = miss.side;
        return;
      }
      if (blocking < 0) {
        leave_out(j, end);
        return;
      }
      release(blocking, end);
      gap -= taken * closing_rate;
    }
  }

  void release(Index position, double multiplier) {
    leave_out(set_.members()[position], multiplier);
    set_.remove(position);
  }

  void leave_out(Index j, double multiplier) {
    step_.multipliers[j] = multiplier;
    step_.states[j] = multiplier == 0 ? State::inactive : State::broken;
  }

  const Subproblem& qp_;
  WorkingSet set_;
  Step step_;
  std::vector<char> given_up_;
};

}  // namespace

Step solve_by_dual_active_set(const Subproblem& subproblem, Matrix basis, const States& guess) {
  return DualActiveSet(subproblem, std::move(basis)).run(guess);
}

}  // namespace mlopt::smooth
