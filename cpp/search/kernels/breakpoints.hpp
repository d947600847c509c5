// The exact least point, along a line, of an error count plus a hinge loss plus a parabola.
//
// The function changes form only where a row's margin crosses 0 or 1. A histogram of those
// breakpoints bounds it over each bin, so only the bins that could hold the least point are sorted.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/buffer.hpp"
#include "core/lanes.hpp"
#include "search/kernels/losses.hpp"

MLOPT_KERNELS_BEGIN

class Breakpoints {
 public:
  /// `rates` are the margins' changes for a step of 1.
  LineMove least_point(MarginLoss loss, Margins margins, const float* rates, Parabola penalty) {
    loss_ = loss;
    margins_ = margins;
    rates_ = rates;
    shift_ =
        23 -
        std::clamp(
            static_cast<int>(std::bit_width(static_cast<std::uint64_t>(margins.count)) - 6) / 2, 0,
            7);
    bins_ = (bits(largest_step) - bits(least_binned)) >> shift_;
    histogram_.assign(2 * (bins_ + 1), {});
    const double slope = penalty.slope + fill_histogram();

    best_ = {};
    best_width_ = 0;
    bound_ = 0;
    const Parabola ways[] = {{.slope = slope, .curvature = penalty.curvature},
                             {.slope = -slope, .curvature = penalty.curvature}};
    for (const int way : {0, 1}) bound_bins(way, ways[way]);
    for (const int way : {0, 1}) sweep(way, ways[way]);
    return best_;
  }

 private:
  static constexpr float least_binned = 0x1p-11F;
  static constexpr float largest_step = 0x1p5F;

  static std::int32_t bits(float value) { return std::bit_cast<std::int32_t>(value); }

  /// What crossing breakpoints outwards adds: jump + bend * step - moment.
  struct Crossed {
    double jump = 0;
    double bend = 0;
    double moment = 0;

    void add(const Crossed& other) {
      jump += other.jump;
      bend += other.bend;
      moment += other.moment;
    }
    [[nodiscard]] double at(double step, Parabola rest) const {
      return jump + (bend * step) - moment + rest(step);
    }
  };

  struct Bin {
    /// The weight of the rows that turn wrong, and right.
    double turned[2];
    double bend;
    double moment;
    double least;

    [[nodiscard]] Crossed crossed() const {
      return {.jump = turned[0] - turned[1], .bend = bend, .moment = moment};
    }
  };

  struct Event {
    float step;
    float jump;
    float bend;
  };

  /// For a vector of rows, where they cross one kind of knee, and what that adds.
  struct Crossings {
    Floats steps;
    Floats amounts;
    Ints bins;
  };

  template <bool Hinge>
  [[nodiscard]] MLOPT_INLINE Crossings crossings(Index row) const {
    const Floats margins = load(margins_.values + row);
    const Floats rates = load(rates_ + row);
    const Floats weights = load(margins_.weights + row);
    const Floats caps = margins_.cap(row);
    Floats knees = min(caps, broadcast(1.0F));
    Floats amounts = weights * abs(rates);
    if constexpr (!Hinge) {
      // A wrong row must come clear of the limit, or rounding could undo the gain.
      knees = margins > least_margin ? broadcast(least_margin) : broadcast(2 * least_margin);
      const Floats jumps = margins > least_margin ? weights : -weights;
      amounts = caps > least_margin ? jumps : Floats{};
    }
    const Floats signed_steps = (knees - margins) / rates;
    const Ints reached = abs(signed_steps) < 1e6F;
    const Floats steps = reached ? abs(signed_steps) : broadcast(1e6F);
    const Ints bins = (same_bits<Ints>(steps) - bits(least_binned)) >> shift_;
    return {.steps = steps,
            .amounts = reached ? amounts : Floats{},
            .bins = min(max(bins, Ints{}), broadcast(bins_)) +
                    ((same_bits<Ints>(signed_steps) >> 31) & (bins_ + 1))};
  }

  /// Returns the hinge loss's slope here.
  double fill_histogram() {
    Bin* const histogram = histogram_.data();
    for (Index row = 0; row < margins_.count && loss_.counts(); row += lanes) {
      const Crossings found = crossings<false>(row);
      const Ints sides = same_bits<Ints>(same_bits<Words>(found.amounts) >> 31U);
      const Floats sizes = abs(found.amounts);
      MLOPT_UNROLL
      for (int lane = 0; lane < lanes; ++lane)
        histogram[found.bins[lane]].turned[sides[lane]] += sizes[lane];
    }
    if (!loss_.hinges()) return 0;
    return -sum_rows(0, margins_.count, [&](Index row) MLOPT_INLINE_LAMBDA {
      const Crossings found = crossings<true>(row);
      MLOPT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        histogram[found.bins[lane]].bend += found.amounts[lane];
        histogram[found.bins[lane]].moment += double{found.amounts[lane]} * found.steps[lane];
      }
      const Ints active = load(margins_.values + row) <= min(margins_.cap(row), broadcast(1.0F));
      return active ? load(margins_.weights + row) * load(rates_ + row) : Floats{};
    });
  }

  [[nodiscard]] double edge(Index bin) const {
    if (bin == 0 || bin > bins_) return bin == 0 ? 0 : 1e6;
    return std::bit_cast<float>(bits(least_binned) + static_cast<std::int32_t>(bin << shift_));
  }

  /// Gives each bin a lower bound, and lowers `bound_` to the least value at any edge.
  void bound_bins(int way, Parabola rest) {
    Crossed state;
    for (Index number = 0; number <= bins_; ++number) {
      Bin& bin = histogram_[(way * (bins_ + 1)) + number];
      const double start = edge(number);
      const double value = state.at(start, rest);
      const double slope = state.bend + rest.slope + (rest.curvature * start);
      bound_ = std::min(bound_, value);
      bin.least = value - bin.turned[1] + (std::min(slope, 0.0) * (edge(number + 1) - start));
      state.add(bin.crossed());
    }
  }

  void sweep(int way, Parabola rest) {
    const std::int32_t base = way * (bins_ + 1);
    const double bound = bound_ + (1e-9 * (1 - bound_));
    std::int32_t first = 0;
    std::int32_t last = bins_;
    Crossed state;
    for (; first <= bins_ && histogram_[base + first].least > bound; ++first)
      state.add(histogram_[base + first].crossed());
    while (last >= first && histogram_[base + last].least > bound) --last;
    if (first > last) return;

    events_.clear();
    if (loss_.counts()) collect<false>(base + first, base + last);
    if (loss_.hinges()) collect<true>(base + first, base + last);
    std::ranges::sort(events_, {}, &Event::step);
    double from = edge(first);
    for (const Event& event : events_) {
      consider(way, from, event.step, state, rest);
      state.add(
          {.jump = event.jump, .bend = event.bend, .moment = double{event.bend} * event.step});
      from = event.step;
    }
    consider(way, from, last == bins_ && !loss_.hinges() ? 2 * from : edge(last + 1), state, rest);
  }

  template <bool Hinge>
  void collect(std::int32_t first, std::int32_t last) {
    for (Index row = 0; row < margins_.count; row += lanes) {
      const Crossings found = crossings<Hinge>(row);
      LaneBits wanted =
          lane_bits((found.bins >= first) & (found.bins <= last) & (found.amounts != 0));
      while (wanted != 0) {
        const int lane = pop_lane(wanted);
        const float amount = found.amounts[lane];
        events_.push_back(
            {.step = found.steps[lane], .jump = Hinge ? 0 : amount, .bend = Hinge ? amount : 0});
      }
    }
  }

  /// Between two breakpoints. A plain count takes the middle, and the widest of equal stretches.
  void consider(int way, double from, double to, const Crossed& state, Parabola rest) {
    if (to <= from) return;
    double step = (from + to) / 2;
    if (loss_.hinges()) {
      const double slope = state.bend + rest.slope;
      const double lower_end = slope < -1e-6 * state.bend ? to : from;
      const double flat = rest.curvature > 0 ? -slope / rest.curvature : lower_end;
      step = std::clamp(flat, from, loss_.counts() ? to - (0.01 * (to - from)) : to);
    }
    const double change = state.at(step, rest);
    const double width = (to - from) / (1 + (step * step));  // As an angle.
    if (change < best_.change || (change == best_.change && width > best_width_)) {
      best_ = {.step = way == 0 ? step : -step, .change = change};
      best_width_ = width;
    }
  }

  MarginLoss loss_;
  Margins margins_{};
  const float* rates_ = nullptr;
  int shift_ = 0;
  std::int32_t bins_ = 0;
  /// Steps forward, then steps back. The last bin of each has no end.
  std::vector<Bin> histogram_;
  std::vector<Event> events_;
  double bound_ = 0;
  LineMove best_;
  double best_width_ = 0;
};

MLOPT_KERNELS_END
