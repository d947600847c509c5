#include "search/local_search.hpp"

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// Metropolis's rule. The temperature is a share of the typical rise so far, so it needs no units.
class Acceptance {
 public:
  explicit Acceptance(Strategy strategy) : strategy_(strategy) {}

  /// `done` is the share of the search that is over.
  bool accepts(double rise, double done, Random& random) {
    if (rise <= 0) return true;
    if (strategy_ == Strategy::iterated || !std::isfinite(rise)) return false;
    // A geometric mean, which a few huge rises do not carry off.
    log_typical_ += (std::log(rise) - log_typical_) / static_cast<double>(++rises_);
    const double share = strategy_ == Strategy::annealing ? std::pow(0.01, done) : 0.25;
    return random.uniform() < std::exp(-rise / (share * std::exp(log_typical_)));
  }

 private:
  Strategy strategy_;
  double log_typical_ = 0;
  Index rises_ = 0;
};

double share_of(Index part, Index whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

SearchReport search_locally(Landscape& landscape, const SearchOptions& options, Random& random,
                            Progress& progress, const Descent& descent) {
  const auto descend = [&] {
    return descent ? descent() : descend_coordinates(landscape, options.descent, random);
  };
  const auto spent = [&] {
    return share_of(landscape.evaluations(), options.descent.max_evaluations);
  };
  Acceptance acceptance(options.strategy);
  Location current = descend();
  SearchReport report{.best = current, .first_value = current.value};
  progress.step("descent", current.value);

  while (report.perturbations < options.perturbations && report.best.value > landscape.floor() &&
         spent() < 1 && !progress.stopped()) {
    landscape.go_to(options.strategy == Strategy::restarts
                        ? landscape.fresh_start(random)
                        : landscape.perturbed(current.x, random));
    const Location found = descend();
    const double gain = report.best.value - found.value;
    if (gain > 4 * landscape.negligible(report.first_value - found.value)) ++report.improvements;
    if (gain > 0) report.best = found;
    const double done = std::max(spent(), share_of(++report.perturbations, options.perturbations));
    if (acceptance.accepts(found.value - current.value, done, random)) current = found;
    progress.step("perturbation", report.best.value);
    check_interrupt();
  }
  if (spent() >= 1) report.status = Status::max_iter;
  if (progress.stopped()) report.status = Status::stopped;
  return report;
}

}  // namespace mlopt
