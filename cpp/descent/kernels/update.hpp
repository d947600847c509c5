// One step of Adam, or of gradient descent with momentum.
#pragma once

#include <cmath>

#include "core/simd.hpp"
#include "descent/network_passes.hpp"

MLOPT_KERNELS_BEGIN

class Update {
 public:
  Update(const Optimiser& optimiser, Index step)
      : nesterov_(optimiser.nesterov),
        rate_(static_cast<float>(optimiser.adam
                                     ? optimiser.rate *
                                           std::sqrt(1 - std::pow(optimiser.second_decay, step)) /
                                           (1 - std::pow(optimiser.first_decay, step))
                                     : optimiser.rate)),
        first_decay_(static_cast<float>(optimiser.first_decay)),
        second_share_(static_cast<float>(1 - optimiser.second_decay)),
        epsilon_(static_cast<float>(optimiser.epsilon)) {}

  /// Updates a row of weights, by Adam if `second` is set. Returns its penalty from before.
  MLOPT_INLINE float apply(float* weights, float* first, float* second, const float* gradient,
                           float share, float penalty, Index count) const {
    const Update self = *this;  // A local copy, which the stores cannot alias.
    Floats squares{};
    for (Index i = 0; i < count; i += lanes) {
      const Floats before = load(weights + i);
      const Floats slope = flushed((load(gradient + i) + (penalty * before)) * share);
      Floats moment = self.first_decay_ * load(first + i);
      Floats change;
      if (second != nullptr) {
        moment += (1 - self.first_decay_) * slope;
        const Floats square =
            max(load(second + i) + (self.second_share_ * ((slope * slope) - load(second + i))),
                broadcast(1e-32F));
        store(second + i, square);
        change = -self.rate_ * moment / (sqrt(square) + self.epsilon_);
      } else {
        moment -= self.rate_ * slope;
        change = self.nesterov_ ? (self.first_decay_ * moment) - (self.rate_ * slope) : moment;
      }
      store(first + i, flushed(moment));
      store(weights + i, flushed(before + change));
      squares += before * before;
    }
    return penalty * sum(squares) / 2;
  }

 private:
  /// A dead unit's values decay for ever, and subnormal numbers are slow.
  MLOPT_INLINE static Floats flushed(Floats values) {
    return abs(values) < 1e-15F ? Floats{} : values;
  }

  bool nesterov_;
  float rate_;
  float first_decay_;
  float second_share_;
  float epsilon_;
};

MLOPT_KERNELS_END
