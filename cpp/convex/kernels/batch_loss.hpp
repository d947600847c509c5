// The loss over a batch of rows: of one prediction each, or the softmax of several.
#pragma once

#include <memory>

#include "convex/kernels/batch.hpp"
#include "convex/kernels/losses.hpp"

MLOPT_KERNELS_BEGIN

/// All of these are at the batch's `scores + step * changes`.
class BatchLoss {
 public:
  virtual ~BatchLoss() = default;

  /// Sets the batch's `curvatures`, and its `amounts` and `sizes` from the weighted slopes. Adds
  /// to the totals and the flows. `shares` are as in `ConvexPasses::evaluate`.
  virtual void differentiate(Batch& batch, const Smoothing& smoothing, const Values& shares,
                             LossTotals& totals, double* flows) const = 0;
  /// With the `changes` as the line's direction.
  virtual LineSlope slope_at(Batch& batch, const Smoothing& smoothing, double step) const = 0;
  /// From the `curvatures`, sets the `amounts` to each row's Hessian times its `changes`.
  virtual void apply_hessian(Batch& batch) const = 0;
  /// Likewise, to the diagonal of each row's Hessian.
  virtual void take_diagonal(Batch& batch) const = 0;
};

class SeparableLoss final : public BatchLoss {
 public:
  void differentiate(Batch& batch, const Smoothing& smoothing, const Values& shares,
                     LossTotals& totals, double* flows) const override {
    const Loss& loss = batch.objective().loss;
    const bool own_slopes = shares.empty() && smoothing.softness == loss.softness;
    const double softness = smoothing.softness;
    add_slopes(batch, totals, flows,
               [&](const auto& shape, Doubles signs, Index slot) MLOPT_INLINE_LAMBDA {
                 store(batch.curvatures[0] + slot, shape.curvature(smoothing));
                 const Doubles value = shape.value(loss.softness);
                 const Doubles slope = shared(shape.slope(softness), signs, shares);
                 return Terms{.value = value,
                              .smoothed = own_slopes ? value : shape.value(softness),
                              .slope = slope,
                              .slack = own_slopes ? Doubles{} : above_tangent(shape, value, slope)};
               });
  }

  /// The same for a piecewise loss with given slopes, with respect to the residuals.
  static void differentiate_with(Batch& batch, const double* given, const Values& shares,
                                 LossTotals& totals, double* flows) {
    add_slopes(batch, totals, flows,
               [&](const auto& shape, Doubles signs, Index slot) MLOPT_INLINE_LAMBDA {
                 const Doubles value = shape.value(batch.objective().loss.softness);
                 const Doubles slope = shared(load(given + slot), signs, shares);
                 return Terms{value, value, slope, above_tangent(shape, value, slope)};
               });
  }

  LineSlope slope_at(Batch& batch, const Smoothing& smoothing, double step) const override {
    const Smoothing undamped{.softness = smoothing.softness};
    Doubles slope{};
    Doubles curvature{};
    for_each_shape(batch, step,
                   [&](const auto& shape, Doubles signs, Index slot) MLOPT_INLINE_LAMBDA {
                     const Doubles rates = load(batch.changes[0] + slot);
                     const Doubles weighted = load(batch.weights.data() + slot) * rates;
                     slope += weighted * signs * shape.slope(undamped.softness);
                     curvature += weighted * rates * shape.curvature(undamped);
                   });
    return {.slope = sum(slope), .curvature = sum(curvature)};
  }

  void apply_hessian(Batch& batch) const override {
    for (Index slot = 0; slot < batch.size; slot += Batch::width)
      store(batch.amounts[0] + slot,
            weighted_curvatures(batch, slot) * load(batch.changes[0] + slot));
  }

  void take_diagonal(Batch& batch) const override {
    for (Index slot = 0; slot < batch.size; slot += Batch::width)
      store(batch.amounts[0] + slot, weighted_curvatures(batch, slot));
  }

 private:
  struct Terms {
    Doubles value;
    Doubles smoothed;
    Doubles slope;
    Doubles slack;
  };

  MLOPT_INLINE static Doubles weighted_curvatures(const Batch& batch, Index slot) {
    return load(batch.weights.data() + slot) * load(batch.curvatures[0] + slot);
  }

  MLOPT_INLINE static Doubles shared(Doubles slopes, Doubles signs, const Values& shares) {
    if (shares.empty()) return slopes;
    return slopes * signs > 0 ? slopes * shares[0] : slopes * shares[1];
  }

  /// The offset moves a number's target and not its prediction, which keeps their digits.
  template <class Visit>
  MLOPT_INLINE static void for_each_shape(Batch& batch, double step, const Visit& visit) {
    const Loss loss = batch.objective().loss;
    const double offset = batch.objective().offset;
    const double* const scores = batch.scores[0];
    const double* const changes = batch.changes[0];
    const double* const targets = batch.targets.data();
    const Index size = batch.size;
    if (loss.piecewise()) {
      for (Index slot = 0; slot < size; slot += Batch::width) {
        const Doubles signs = loss.classifies ? load(targets + slot) : broadcast(1.0);
        const Doubles residuals = loss.classifies
                                      ? ((load(scores + slot) + offset) * signs) - loss.anchor
                                      : load(scores + slot) - (load(targets + slot) - offset);
        visit(PiecewiseLoss<double>(loss, residuals, signs * step * load(changes + slot)), signs,
              slot);
      }
      return;
    }
    // The exponentials go first, several at a time, since each is one long chain of steps.
    const auto margins = [&](Index slot) MLOPT_INLINE_LAMBDA {
      return ((load(scores + slot) + offset) + (step * load(changes + slot))) *
             load(targets + slot);
    };
    double* const powers = batch.amounts[0];
    for (Index slot = 0; slot < size; slot += Batch::width)
      store(powers + slot, -magnitude(margins(slot)));
    exp_of_negatives(powers, size);
    for (Index slot = 0; slot < size; slot += Batch::width)
      visit(LogisticLoss<double>(margins(slot), load(powers + slot)), load(targets + slot), slot);
  }

  template <class TermsOf>
  MLOPT_INLINE static void add_slopes(Batch& batch, LossTotals& totals, double* flows,
                                      const TermsOf& terms_of) {
    Doubles loss{};
    Doubles smoothed{};
    Doubles slack{};
    Doubles squares{};
    Doubles curved{};
    Doubles rising{};
    Doubles falling{};
    for_each_shape(batch, 1, [&](const auto& shape, Doubles signs, Index slot) MLOPT_INLINE_LAMBDA {
      const Terms terms = terms_of(shape, signs, slot);
      const Doubles weights = load(batch.weights.data() + slot);
      const Doubles amounts = weights * signs * terms.slope;
      store(batch.amounts[0] + slot, amounts);
      store(batch.sizes.data() + slot, magnitude(amounts));
      loss += weights * terms.value;
      smoothed += weights * terms.smoothed;
      slack += weights * terms.slack;
      squares += weights * terms.slope * terms.slope;
      curved += weighted_curvatures(batch, slot) > 0 ? broadcast(1.0) : Doubles{};
      rising += max(amounts, Doubles{});
      falling -= min(amounts, Doubles{});
    });
    totals.loss += sum(loss);
    totals.smoothed_loss += sum(smoothed);
    totals.slack += sum(slack);
    totals.squared_slopes += sum(squares);
    totals.curved_rows += sum(curved);
    flows[1] += sum(rising);
    flows[2] += sum(falling);
  }
};

/// log(sum_k e^z_k) - z_y. Its slopes are p - e_y, and its Hessian is diag(p) - pp'.
class SoftmaxLoss final : public BatchLoss {
 public:
  void differentiate(Batch& batch, const Smoothing& /*smoothing*/, const Values& shares,
                     LossTotals& totals, double* flows) const override {
    const Index classes = batch.scores.rows();
    Doubles loss{};
    Doubles slack{};
    Doubles squares{};
    raise_scores(batch, 1);
    for (Index slot = 0; slot < batch.size; slot += Batch::width) {
      const Doubles labels = load(batch.targets.data() + slot);
      const Doubles weights = load(batch.weights.data() + slot);
      const Fit fit = set_probabilities(batch, slot);
      Doubles share = broadcast(1.0);
      for (Index lane = 0; lane < Batch::width && !shares.empty(); ++lane)
        share[lane] = shares[static_cast<Index>(labels[lane])];
      for (Index k = 0; k < classes; ++k)
        store(batch.amounts[k] + slot, weights * share * slopes(batch, slot, k, fit));
      store(batch.sizes.data() + slot, weights * share * fit.others);
      // The slack is the divergence of share p + (1 - share) e_y from p. Convexity bounds that, and
      // so does the chi-squared divergence.
      const Doubles value = fit.behind + log_one_plus_any(fit.beyond_highest);
      const Doubles cut = 1 - share;
      slack += weights * cut * min(cut * fit.others / (fit.own + 1e-300), value);
      loss += weights * value;
      squares += weights * fit.others * fit.others;
    }
    for (Index slot = 0; slot < batch.size; ++slot) {
      double* const line = flows + (static_cast<Index>(batch.targets[slot]) * classes);
      for (Index k = 0; k < classes; ++k) line[k] += batch.amounts[k][slot];
    }
    totals.loss += sum(loss);
    totals.smoothed_loss += sum(loss);
    totals.slack += sum(slack);
    totals.squared_slopes += sum(squares);
    totals.curved_rows += static_cast<double>(batch.size);
  }

  LineSlope slope_at(Batch& batch, const Smoothing& /*smoothing*/, double step) const override {
    Doubles slope{};
    Doubles curvature{};
    raise_scores(batch, step);
    for (Index slot = 0; slot < batch.size; slot += Batch::width) {
      const Fit fit = set_probabilities(batch, slot);
      const Doubles weights = load(batch.weights.data() + slot);
      const Doubles mean = mean_change(batch, slot);
      for (Index k = 0; k < batch.scores.rows(); ++k) {
        const Doubles rate = load(batch.changes[k] + slot);
        slope += weights * slopes(batch, slot, k, fit) * rate;
        curvature += weights * load(batch.curvatures[k] + slot) * (rate - mean) * (rate - mean);
      }
    }
    return {.slope = sum(slope), .curvature = sum(curvature)};
  }

  void apply_hessian(Batch& batch) const override {
    for (Index slot = 0; slot < batch.size; slot += Batch::width) {
      const Doubles mean = mean_change(batch, slot);
      for (Index k = 0; k < batch.scores.rows(); ++k) {
        store(batch.amounts[k] + slot, load(batch.weights.data() + slot) *
                                           load(batch.curvatures[k] + slot) *
                                           (load(batch.changes[k] + slot) - mean));
      }
    }
  }

  void take_diagonal(Batch& batch) const override {
    for (Index k = 0; k < batch.scores.rows(); ++k) {
      for (Index slot = 0; slot < batch.size; slot += Batch::width) {
        const Doubles p = load(batch.curvatures[k] + slot);
        store(batch.amounts[k] + slot, load(batch.weights.data() + slot) * p * (1 - p));
      }
    }
  }

 private:
  /// Each of these is summed from its own small terms, so none cancels when a row is nearly
  /// certain.
  struct Fit {
    /// The probability of the row's own class, and of all the others.
    Doubles own;
    Doubles others;
    /// How far the own class's score is below the highest.
    Doubles behind;
    /// The sum of e^(z - highest), less 1.
    Doubles beyond_highest;
  };

  MLOPT_INLINE static Doubles slopes(const Batch& batch, Index slot, Index k, const Fit& fit) {
    const auto own = load(batch.targets.data() + slot) == static_cast<double>(k);
    return own ? -fit.others : load(batch.curvatures[k] + slot);
  }

  MLOPT_INLINE static Doubles mean_change(const Batch& batch, Index slot) {
    Doubles mean{};
    for (Index k = 0; k < batch.scores.rows(); ++k)
      mean += load(batch.curvatures[k] + slot) * load(batch.changes[k] + slot);
    return mean;
  }

  /// Sets the `curvatures` to e^(z - highest), and the `sizes` to how far the own class is behind.
  [[gnu::noinline]] static void raise_scores(Batch& batch, double step) {
    const Index classes = batch.scores.rows();
    const Index stride = batch.scores.columns();
    for (Index slot = 0; slot < batch.size; slot += Batch::width) {
      const double* const scores = batch.scores[0] + slot;
      const double* const changes = batch.changes[0] + slot;
      double* const exponents = batch.curvatures[0] + slot;
      const Doubles labels = load(batch.targets.data() + slot);
      Doubles highest = broadcast(-HUGE_VAL);
      for (Index i = 0; i < classes * stride; i += stride)
        highest = max(load(scores + i) + (step * load(changes + i)), highest);
      Doubles behind{};
      Doubles number{};
      for (Index i = 0; i < classes * stride; i += stride, number += 1) {
        const Doubles exponent = (load(scores + i) - highest) + (step * load(changes + i));
        store(exponents + i, exponent);
        behind = labels == number ? -exponent : behind;
      }
      store(batch.sizes.data() + slot, behind);
    }
    for (Index k = 0; k < classes; ++k) exp_of_negatives(batch.curvatures[k], batch.size);
  }

  [[gnu::noinline]] static Fit set_probabilities(Batch& batch, Index slot) {
    const Index classes = batch.scores.rows();
    const Doubles labels = load(batch.targets.data() + slot);
    Fit fit{};
    fit.behind = load(batch.sizes.data() + slot);
    for (Index k = 0; k < classes; ++k) {
      const Doubles power = load(batch.curvatures[k] + slot);
      const auto own = labels == static_cast<double>(k);
      fit.own += own ? power : Doubles{};
      fit.others += own ? Doubles{} : power;
    }
    const Doubles inverse = 1 / (fit.own + fit.others);
    for (Index k = 0; k < classes; ++k)
      store(batch.curvatures[k] + slot, load(batch.curvatures[k] + slot) * inverse);
    // With the own class about the highest, log(own + others) + behind is log(1 + others / own).
    const auto leads = fit.behind < 0.5;
    return {.own = fit.own * inverse,
            .others = fit.others * inverse,
            .behind = leads ? Doubles{} : fit.behind,
            .beyond_highest = leads ? fit.others / max(fit.own, broadcast(0.5))
                                    : max((fit.own + fit.others) - 1, Doubles{})};
  }
};

inline std::unique_ptr<BatchLoss> batch_loss(const Loss& loss) {
  if (loss.shape == Loss::Shape::softmax) return std::make_unique<SoftmaxLoss>();
  return std::make_unique<SeparableLoss>();
}

MLOPT_KERNELS_END
