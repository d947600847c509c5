// Sweeps of dual coordinate descent, for as long as they are the quickest way to the optimum.
#pragma once

#include <algorithm>
#include <cmath>

#include "convex/solvers/run.hpp"

namespace mlopt {

/// Before their rate of convergence can be judged.
constexpr Index least_sweeps = 20;

/// Gives up when its rate of convergence says that more than `affordable` sweeps are left.
inline void descend_dual_coordinates(Run& run, DualPasses& passes, double affordable) {
  const auto evaluate = [&](const Values& shares) { return passes.evaluate(shares); };
  const auto certify = [&] {
    run.best.consider({.model = passes.model(), .correction = {}, .smoothing = {}}, evaluate({}),
                      evaluate);
  };
  Random random(0);
  Values slacks;
  for (Index sweeps = 1, due = 0; !run.over(); ++sweeps) {
    const LossTotals running = passes.sweep(random);
    const double objective = running.loss + passes.penalty();
    const double allowed = run.best.tolerance() * objective;
    run.count_step("coordinate descent", objective);
    slacks.push_back(std::min(running.slack, slacks.empty() ? HUGE_VAL : slacks.back()));
    if (running.slack <= allowed && sweeps >= due) {
      certify();
      due = sweeps + 2 + (sweeps / 8);
    }
    if (sweeps < least_sweeps) continue;
    const Index half = sweeps / 2;
    const double rate = std::log(slacks[half] / slacks.back()) / static_cast<double>(half);
    const double left = std::log(std::max(slacks.back() / allowed, 2.0)) / rate;
    if (!(left <= affordable) || static_cast<double>(sweeps) > 2 * affordable) break;
  }
  if (!run.best.proved()) certify();
}

}  // namespace mlopt
