#include "convex/gap.hpp"

#include <algorithm>
#include <cmath>

namespace mlopt {
namespace {

/// Of a sum, as a share of the sum of its terms' magnitudes.
constexpr double sum_rounding = 0x1p-46;

/// Factors up to 1 under which as much flows into each side as out of it: the stationary vector of
/// a Markov chain, by the elimination of Grassmann, Taksar and Heyman, which never subtracts.
Values balancing_shares(Values flows, Index sides) {
  const auto flow = [&](Index from, Index to) -> double& { return flows[(from * sides) + to]; };
  const double least = (1e-150 * std::ranges::max(flows)) + 1e-300;
  for (double& entry : flows) entry = std::max(entry, least);
  for (Index last = sides - 1; last > 0; --last) {
    const double out = std::reduce(&flow(last, 0), &flow(last, last));
    for (Index from = 0; from < last; ++from) {
      flow(from, last) /= out;
      for (Index to = 0; to < last; ++to) flow(from, to) += flow(from, last) * flow(last, to);
    }
  }
  Values shares(sides);
  shares[0] = 1;
  for (Index to = 1; to < sides; ++to) {
    for (Index from = 0; from < to; ++from) shares[to] += shares[from] * flow(from, to);
    rescale(shares, 1 / std::max(shares[to], 1.0));
  }
  return shares;
}

/// `imbalance` is the greatest share that any slope must lose to balance them.
double bound(const Objective& objective, const Values& roundings, const ModelPoint& point,
             const LossSummary& summary, double imbalance) {
  const Penalty penalty = objective.penalty;
  const Index columns = std::ssize(summary.magnitudes) - 1;
  // Calls `visit(w, least, greatest)` with the range that each -g_j may have.
  const auto for_each_range = [&](const auto& visit) {
    for (Index output = 0; output < objective.outputs; ++output) {
      for (Index column = 0, i = output * (columns + 1); column < columns; ++column, ++i) {
        const double slope = -summary.gradient[i];
        const double excess = (imbalance * summary.magnitudes[column]) - roundings[column];
        const double wanted = penalty.nearest_subgradient(point[i], slope);
        const double granted = std::max(-excess, 0.0);
        const double middle = std::clamp(wanted, slope - granted, slope + granted);
        visit(point[i], middle - std::max(excess, 0.0), middle + std::max(excess, 0.0));
      }
    }
  };
  double steepest = 0;
  if (std::isfinite(penalty.steepest())) {
    for_each_range([&](double, double least, double greatest) {
      steepest = std::max({steepest, -least, greatest});
    });
  }
  const double share = steepest > penalty.steepest() ? penalty.steepest() / steepest : 1;
  double gap =
      summary.totals.slack + (std::min(imbalance + (1 - share), 1.0) * summary.totals.loss);
  for_each_range([&](double w, double least, double greatest) {
    gap += std::max(penalty.above_tangent(w, share * least),
                    penalty.above_tangent(w, share * greatest));
  });
  return gap;
}

double resolution(const Objective& objective, const ModelPoint& point, const LossSummary& summary) {
  const Loss& loss = objective.loss;
  const double slopes = summary.flows[1] + summary.flows[2];
  if (!loss.piecewise()) return 0;
  double terms = 0;
  for (Index i = 0; i < std::ssize(point.model); ++i)
    terms += summary.magnitudes[i] * std::abs(point.model[i]);
  const double miss = 0x1p-50 * ((terms / (slopes + 1e-300)) + loss.dead_zone +
                                 std::abs(objective.offset) + loss.anchor);
  return summary.totals.weight * miss * std::min(loss.steepest(), miss / (loss.softness + 1e-300));
}

Assessment assess(const Objective& objective, const Values& centres, const ModelPoint& point,
                  const LossSummary& summary) {
  Assessment found;
  found.objective = summary.totals.loss;
  for_each_coefficient(objective.outputs, std::ssize(summary.magnitudes) - 1,
                       [&](Index i) { found.objective += objective.penalty.value(point[i]); });
  found.roundings = summary.magnitudes;
  rescale(found.roundings, sum_rounding);
  for (Index column = 0; column < std::ssize(centres); ++column)
    found.roundings[column] += 0x1p-53 * std::abs(centres[column]) * summary.magnitudes.back();
  double imbalance = 0;
  if (objective.intercept) {
    found.shares = balancing_shares(summary.flows, objective.sides());
    imbalance = std::max(1 - std::ranges::min(found.shares) - (4 * sum_rounding), 0.0);
  }
  found.balanced_gap = bound(objective, found.roundings, point, summary, 0);
  const double gap = imbalance > 0 ? bound(objective, found.roundings, point, summary, imbalance)
                                   : found.balanced_gap;
  found.gap = gap < found.objective ? gap : found.objective;  // No objective is below 0.
  found.resolution = resolution(objective, point, summary);
  return found;
}

}  // namespace

Assessment Incumbent::consider(const ModelPoint& point, const LossSummary& summary,
                               const std::function<LossSummary(const Values&)>& evaluate) {
  Assessment found = assess(objective_, centres_, point, summary);
  if (!std::isfinite(found.objective)) return found;
  const auto record_balanced = [&] {
    const LossSummary balanced = evaluate(found.shares);
    record(point, balanced, assess(objective_, centres_, point, balanced));
  };
  if (!summary.row_slopes.empty() && !found.shares.empty()) {  // Those are to be a dual solution.
    record_balanced();
    return found;
  }
  record(point, summary, found);
  if (!proved() && found.balanced_gap <= allowed_gap() / 2 && !found.shares.empty()) {
    const double cut = 1 - std::ranges::min(found.shares);
    // A smooth loss's slack grows with the square of the cut, and a corner's in proportion.
    const bool curves = objective_.loss.smooth() && !std::isfinite(objective_.loss.steepest());
    if (cut * (curves ? cut : 1) * summary.totals.loss <= allowed_gap()) record_balanced();
  }
  return found;
}

void Incumbent::record(const ModelPoint& point, const LossSummary& summary,
                       const Assessment& found) {
  const double lower_bound = ((1 - sum_rounding) * found.objective) - found.gap;
  if (lower_bound > lower_bound_ || found.gap < gap_) row_slopes_ = summary.row_slopes;
  lower_bound_ = std::max(lower_bound_, lower_bound);
  // Near the optimum, the gap still tells points apart when their objectives no longer do.
  const bool ties = found.objective <= (1 + sum_rounding) * value_;
  if (found.objective < value_ || (ties && found.gap < gap_)) {
    model_ = point.correction.empty() ? point.model : moved(point.model, 1, point.correction);
    value_ = found.objective;
    resolution_ = found.resolution;
  }
  gap_ = std::min({gap_, found.gap, std::max(value_ - lower_bound_, 0.0)});
}

}  // namespace mlopt
