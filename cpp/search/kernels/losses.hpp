// The losses of a margin, on vectors.
#pragma once

#include <limits>
#include <type_traits>

#include "core/elementary.hpp"
#include "search/passes.hpp"

MLOPT_KERNELS_BEGIN

/// A margin up to this counts as an error, so that float32 rounding cannot open a gap between tied
/// rows. The planes of a plain count have norm 1.
constexpr float least_margin = 4e-6F;

/// Rows as the losses see them. The arrays are padded to whole vectors with rows of weight 0.
struct Margins {
  const float* values;
  const float* weights;
  /// The margin that the other classes leave a row at best, or null with two classes.
  const float* caps;
  Index count;

  [[nodiscard]] MLOPT_INLINE Floats cap(Index row) const {
    return caps != nullptr ? load(caps + row) : broadcast(std::numeric_limits<float>::max());
  }
};

struct LossParts {
  Floats value;
  Floats slope;
  /// The second derivative or, where that can be negative, a positive stand-in.
  Floats curvature;
};

/// Calls `action(parts)`, where `parts(margins, caps)` gives the loss's `LossParts`.
template <class Action>
MLOPT_INLINE auto with_loss(MarginLoss loss, const Action& action) {
  if (!loss.smooth()) {
    const Floats count = broadcast(loss.counts() ? 1.0F : 0.0F);
    const Floats hinge = broadcast(loss.hinges() ? 1.0F : 0.0F);
    return action([=](Floats margins, Floats caps) MLOPT_INLINE_LAMBDA {
      const Floats capped = min(margins, caps);
      return LossParts{
          .value = (capped > least_margin ? Floats{} : count) + (hinge * max(1 - capped, Floats{})),
          .slope = {},
          .curvature = {}};
    });
  }
  if (loss.kind == MarginLoss::Kind::sigmoid) {
    return action([](Floats margins, Floats /*caps*/) MLOPT_INLINE_LAMBDA {
      const Logistic<Floats> logistic{.x = -margins};
      return LossParts{.value = logistic.value(),
                       .slope = -logistic.slope(),
                       .curvature = logistic.slope() * 0.25F};
    });
  }
  const bool hinge = loss.kind == MarginLoss::Kind::rounded_hinge;
  const auto width = static_cast<float>(loss.rounding);
  return action([hinge, width, sharpness = 1 / width](Floats margins, Floats caps)
                    MLOPT_INLINE_LAMBDA {
                      const Floats knee = hinge ? min(caps, broadcast(1.0F)) : Floats{};
                      const Logistic<Floats> logistic{.x = (knee - margins) * sharpness};
                      return LossParts{.value = logistic.integral() * width,
                                       .slope = -logistic.value(),
                                       .curvature = logistic.slope() * sharpness};
                    });
}

/// Sums `term(row)` over whole vectors of rows, in float32 only over short runs.
template <class Term>
MLOPT_INLINE double sum_rows(Index first, Index end, const Term& term) {
  double total = 0;
  for (Index start = first; start < end; start += 64 * lanes) {
    Floats run{};
    for (Index row = start; row < std::min(end, start + (64 * lanes)); row += lanes)
      run += term(row);
    total += sum(run);
  }
  return total;
}

MLOPT_KERNELS_END
