// Products of the scaled columns with a plane, and with a value for each row.
#pragma once

#include <algorithm>
#include <vector>

#include "search/kernels/losses.hpp"
#include "search/kernels/scaled_columns.hpp"

MLOPT_KERNELS_BEGIN

/// Full columns go block by block, so that a pass reads them from memory once. Listed columns go
/// whole, before and after. With `Squared`, the columns' squares take their place.
class ColumnProducts {
 public:
  ColumnProducts(const ScaledColumns& columns, Index padded_rows)
      : columns_(columns), padded_rows_(padded_rows) {
    for (Index column = 0; column < columns.size(); ++column) {
      (columns[column].listed ? listed_ : full_).push_back(column);
      listed_values_ += std::ssize(columns[column].rows);
      borrowed_ += static_cast<Index>(!columns[column].listed && columns[column].values.empty());
    }
    block_ = std::clamp<Index>(65536 / (std::ssize(full_) + 1) / 64 * 64, 256, 2048);
    stripes_ = {.total = padded_rows, .size = round_up(divide_up(padded_rows, 32), block_)};
  }

  [[nodiscard]] Index stored_values() const {
    return (padded_rows_ * std::ssize(full_)) + (8 * listed_values_);
  }

  /// Writes the plane's `scores`. On each block, `visit(first, end)` may then write `factors`, and
  /// returns a number. The result is the sum of those. `sums` gets the products with the factors.
  template <bool Squared = false, class Visit>
  double pass(const Values* plane, float* scores, const Visit& visit, const float* factors,
              Values* sums) {
    if (plane != nullptr && !listed_.empty()) scatter<Squared>(*plane, scores);
    const Index count = std::ssize(full_);
    partial_.assign(stripes_.count() * (count + 16), 0.0);
    const double cycles =
        static_cast<double>(padded_rows_) * (4 + (static_cast<double>(count) / 4));
    parallel_for(stripes_.count(), cycles, [&](Index stripe, int worker) {
      double* const own = partial_.data() + (stripe * (count + 16));
      Spans& spans = spans_[worker];
      for (Index first = stripes_.first(stripe); first < stripes_.end(stripe); first += block_) {
        const Index length = std::min(block_, stripes_.end(stripe) - first);
        find_spans(first, length, spans);
        if (plane != nullptr) combine<Squared>(spans, *plane, length, scores + first);
        own[count + 1] += visit(first, first + length);
        if (sums != nullptr) correlate<Squared>(spans, factors + first, length, own);
      }
    });
    double total = 0;
    if (sums != nullptr) sums->assign(columns_.size() + 1, 0.0);
    for (Index stripe = 0; stripe < stripes_.count(); ++stripe) {
      const double* own = partial_.data() + (stripe * (count + 16));
      total += own[count + 1];
      for (Index i = 0; i <= count && sums != nullptr; ++i)
        (*sums)[i < count ? full_[i] : columns_.size()] += own[i];
    }
    if (sums != nullptr && !listed_.empty()) gather<Squared>(factors, *sums);
    return total;
  }

 private:
  struct Spans {
    std::vector<const float*> starts;
    Buffer<float> scratch;
  };

  template <bool Squared, class Value>
  MLOPT_INLINE static Value power(Value value) {
    return Squared ? value * value : value;
  }

  void find_spans(Index first, Index length, Spans& spans) const {
    spans.starts.resize(full_.size());
    spans.scratch.reserve(borrowed_ * block_);
    float* scratch = spans.scratch.data();
    for (Index i = 0; i < std::ssize(full_); ++i) {
      spans.starts[i] = columns_.span(full_[i], first, length, scratch);
      if (spans.starts[i] == scratch) scratch += block_;
    }
  }

  template <bool Squared>
  void scatter(const Values& plane, float* scores) const {
    std::fill_n(scores, padded_rows_, static_cast<float>(plane.back()));
    for (const Index number : listed_) {
      const float* values = columns_[number].values.data();
      const auto factor = static_cast<float>(plane[number]);
      for (const std::int32_t row : columns_[number].rows)
        scores[row] += factor * power<Squared>(*values++);
    }
  }

  template <bool Squared>
  void gather(const float* factors, Values& sums) const {
    const Index count = std::ssize(listed_);
    parallel_ranges(count, 2 * listed_values_ / count, [&](Index first, Index end) {
      for (Index i = first; i < end; ++i) {
        const ScaledColumn& column = columns_[listed_[i]];
        const Index whole = std::ssize(column.rows) / lanes * lanes;
        double total = sum_rows(0, whole, [&](Index entry) MLOPT_INLINE_LAMBDA {
          return power<Squared>(load(column.values.data() + entry)) *
                 MLOPT_LEVEL::gather(factors, column.rows.data() + entry);
        });
        for (Index entry = whole; entry < std::ssize(column.rows); ++entry)
          total += power<Squared>(column.values[entry]) * factors[column.rows[entry]];
        sums[listed_[i]] = total;
      }
    });
  }

  /// Calls `action(count, first)` on the full columns, several at a time.
  template <class Action>
  MLOPT_INLINE void in_sets(const Action& action) const {
    const Index count = std::ssize(full_);
    Index i = 0;
    for (; i + 8 <= count; i += 8) action(std::integral_constant<int, 8>{}, i);
    for (; i + 3 <= count; i += 3) action(std::integral_constant<int, 3>{}, i);
    for (; i < count; ++i) action(std::integral_constant<int, 1>{}, i);
  }

  template <bool Squared>
  void combine(const Spans& spans, const Values& plane, Index length, float* scores) const {
    if (listed_.empty()) std::fill_n(scores, length, static_cast<float>(plane.back()));
    in_sets([&](auto size, Index first) MLOPT_INLINE_LAMBDA {
      constexpr int count = decltype(size)::value;
      Floats factors[count];
      const float* starts[count];
      MLOPT_UNROLL
      for (int i = 0; i < count; ++i) {
        factors[i] = broadcast(static_cast<float>(plane[full_[first + i]]));
        starts[i] = spans.starts[first + i];
      }
      for (Index row = 0; row < length; row += lanes) {
        Floats total = load(scores + row);
        MLOPT_UNROLL
        for (int i = 0; i < count; ++i) total += factors[i] * power<Squared>(load(starts[i] + row));
        store(scores + row, total);
      }
    });
  }

  template <bool Squared>
  void correlate(const Spans& spans, const float* factors, Index length, double* sums) const {
    in_sets([&](auto size, Index first) MLOPT_INLINE_LAMBDA {
      constexpr int count = decltype(size)::value;
      Floats totals[count] = {};
      for (Index row = 0; row < length; row += lanes) {
        const Floats factor = load(factors + row);
        MLOPT_UNROLL
        for (int i = 0; i < count; ++i)
          totals[i] += factor * power<Squared>(load(spans.starts[first + i] + row));
      }
      MLOPT_UNROLL
      for (int i = 0; i < count; ++i) sums[first + i] += sum(totals[i]);
    });
    sums[full_.size()] += sum_rows(0, length, [&](Index row) { return load(factors + row); });
  }

  const ScaledColumns& columns_;
  Index padded_rows_;
  std::vector<Index> full_;
  std::vector<Index> listed_;
  Index listed_values_ = 0;
  Index borrowed_ = 0;
  Index block_ = 0;
  Blocks stripes_;
  /// For each stripe: the full columns' sums, the constant's, and the visits'.
  Values partial_;
  PerWorker<Spans> spans_;
};

MLOPT_KERNELS_END
