// Epochs of a network's training, and when to stop them.
#pragma once

#include <cmath>
#include <functional>

#include "core/patience.hpp"
#include "core/progress.hpp"
#include "descent/network_passes.hpp"

namespace mlopt {

struct TrainingOptions {
  Optimiser optimiser;
  bool shuffle = true;
  Index max_epochs = 1;
  Patience patience;
  /// After an epoch, the rate is `first_rate` over this power of the rows seen, if it is not 0.
  double power = 0;
  double first_rate = 0;
  double rows_seen = 0;
  double rows_in_epoch = 0;
  /// Whether a lack of progress divides the rate by 5, until it is tiny.
  bool adaptive = false;
  /// If set, the score of these layers on held-out rows decides when to stop.
  std::function<double(const Layers&)> validate;
};

/// Leaves `options` ready to go on.
inline Status train_network(NetworkPasses& passes, TrainingOptions& options, std::uint64_t seed,
                            Progress& progress) {
  double& rate = options.optimiser.rate;
  for (Index epoch = 0; epoch < options.max_epochs; ++epoch) {
    Random random(Random(seed + static_cast<std::uint64_t>(options.rows_seen)).next());
    const double loss = passes.epoch(options.optimiser, options.shuffle, random);
    progress.step("epoch", loss);
    if (!std::isfinite(loss)) return Status::diverged;
    options.rows_seen += options.rows_in_epoch;
    if (options.power != 0)
      rate = options.first_rate / std::pow(options.rows_seen + 1, options.power);
    const bool stuck = options.patience.runs_out(
        options.validate ? -options.validate(passes.state().layers) : loss);
    if (progress.stopped()) return Status::stopped;
    if (!stuck) continue;
    options.patience.waited = 0;
    if (!options.adaptive || rate <= 1e-6) return Status::converged;
    rate /= 5;
  }
  return Status::max_iter;
}

}  // namespace mlopt
