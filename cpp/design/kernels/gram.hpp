// Weighted products of packed rows, on some of their columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/matrix_product.hpp"
#include "core/random.hpp"
#include "design/kernels/scaled_rows.hpp"

MLOPT_KERNELS_BEGIN

/// Finds the chosen columns in packed rows.
class ColumnChoice {
 public:
  ColumnChoice(const Layout& layout, const std::vector<Index>& columns)
      : layout_(layout), count_(std::ssize(columns)), places_(layout.size, -1) {
    for (Index place = 0; place < count_; ++place) {
      const Index position = layout.positions[columns[place]];
      places_[position] = static_cast<std::int32_t>(place);
      if (position < layout.head_width) in_head_.push_back(position);
    }
  }

  [[nodiscard]] Index count() const { return count_; }
  /// Whether a row's head is just the chosen columns, in their order.
  [[nodiscard]] bool is_head() const {
    return !layout_.has_tail() && in_head_.back() == count_ - 1;
  }

  /// Writes the places and values of a row's entries in the chosen columns, and returns how many
  /// are not 0. There must be room for one more than the columns.
  MLOPT_INLINE Index list(const ScaledRows<double>& rows, Index slot, std::int32_t* places,
                          double* values) const {
    Index found = 0;
    const auto note = [&](std::int32_t place, double value) MLOPT_INLINE_LAMBDA {
      places[found] = place;
      values[found] = value;
      found += static_cast<Index>(place >= 0) & static_cast<Index>(value != 0);
    };
    for (const Index position : in_head_) note(places_[position], rows.head(slot)[position]);
    const std::int32_t* const of_column = places_.data() + layout_.head_width;
    rows.tail(slot).for_each([&](Index column, double value)
                                 MLOPT_INLINE_LAMBDA { note(of_column[column], value); });
    return found;
  }

 private:
  const Layout& layout_;
  Index count_;
  std::vector<std::int32_t> places_;
  std::vector<Index> in_head_;
};

/// Adds sum_i weight_i x_i x_i' to a matrix whose rows are padded to a multiple of 8: to its lower
/// triangle or, `by_entries`, each product to either one of its two places.
///
/// Rows that weigh less than `least` are thinned. Their weight is carried along, and the row at
/// which it reaches `least` counts for that much: systematic resampling.
class GramSums {
 public:
  /// A row with so few entries is quicker to add by itself than in a dense product.
  static bool goes_by_entries(Index entries, Index columns) { return 6 * entries < columns; }

  /// Brings sums that were made `by_entries` into the lower triangle.
  static void fold(double* sums, Index count) {
    const Index stride = round_up(count, 8);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < i; ++j) sums[(i * stride) + j] += sums[(j * stride) + i];
    }
  }

  [[gnu::noinline]] void add(const ScaledRows<double>& rows, const double* weights, double least,
                             std::uint64_t seed, const ColumnChoice& choice, bool by_entries,
                             double* sums) {
    const Index count = choice.count();
    const Index stride = round_up(count, 8);
    places_.resize(count + 1);
    values_.resize(count + 1);
    if (!by_entries) dense_.reserve(rows.size() * stride);
    Index depth = 0;
    const Index kept = thin(weights, rows.size(), least, Random(seed));
    for (Index turn = 0; turn < kept; ++turn) {
      const auto [slot, weight] = kept_[turn];
      if (by_entries) {
        add_entries(choice.list(rows, slot, places_.data(), values_.data()), weight, stride, sums);
        continue;
      }
      double* const line = dense_.data() + (stride * depth++);
      const double root = std::sqrt(weight);
      if (choice.is_head()) {
        for (Index i = 0; i < stride; i += lanes_of<double>)
          store(line + i, root * load(rows.head(slot) + i));
        continue;
      }
      std::fill_n(line, stride, 0.0);
      const Index found = choice.list(rows, slot, places_.data(), values_.data());
      for (Index i = 0; i < found; ++i) line[places_[i]] = root * values_[i];
    }
    for (Index top = 0; top < count && depth > 0; top += 24) {
      const Index height = std::min<Index>(24, count - top);
      add_transposed_product({dense_.data() + top, stride}, {dense_.data(), stride},
                             {.rows = height, .depth = depth, .columns = top + height},
                             {sums + (top * stride), stride});
    }
  }

 private:
  /// Fills `kept_`. Each lane carries its own weight. It starts with a random part of `least`, so
  /// that none is lost on average.
  Index thin(const double* weights, Index count, double least, Random random) {
    constexpr Index width = lanes_of<double>;
    kept_.resize(count + width);
    Doubles carried{};
    for (Index lane = 0; lane < width; ++lane) carried[lane] = least * random.uniform();
    Index found = 0;
    for (Index first = 0; first < count; first += width) {
      const Doubles own = load(weights + first);
      const auto light = own <= least;
      carried += light ? own : Doubles{};
      const auto due = carried > least;
      const Doubles paid = due ? broadcast(least) : Doubles{};
      carried -= paid;
      const Doubles taken = light ? paid : own;
      for (LaneBits bits = lane_bits(same_bits<Ints>(taken != 0)) & 0x5555U; bits != 0;) {
        const int lane = pop_lane(bits) / 2;
        kept_[found++] = {first + lane, taken[lane]};
      }
    }
    return found;
  }

  MLOPT_INLINE void add_entries(Index found, double weight, Index stride, double* sums) const {
    const std::int32_t* const places = places_.data();
    const double* const values = values_.data();
    for (Index i = 0; i < found; ++i) {
      const double factor = weight * values[i];
      double* const line = sums + (places[i] * stride);
      for (Index j = 0; j <= i; ++j) line[places[j]] += factor * values[j];
    }
  }

  /// Slots and their weights.
  std::vector<std::pair<Index, double>> kept_;
  Buffer<double> dense_;
  std::vector<std::int32_t> places_;
  Values values_;
};

MLOPT_KERNELS_END
