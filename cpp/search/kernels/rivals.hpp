// The two-sided problem that one class's plane faces while the other planes stay fixed.
//
// A row of the class wants its score above the others'. Any other row wants it below its own
// class's, which helps only as far as that row beats the remaining classes.
#pragma once

#include <cmath>
#include <vector>

#include "core/threads.hpp"
#include "search/kernels.hpp"
#include "search/kernels/losses.hpp"

MLOPT_KERNELS_BEGIN

using RowValues = std::vector<float, PageAllocator<float>>;

/// A row's margin is its sign times its score less its offset.
struct Sides {
  RowValues signs;
  /// These three are empty with two classes.
  RowValues offsets;
  RowValues caps;
  /// What the row's weight is multiplied by for the sigmoid.
  RowValues shares;
};

/// For a vector of rows, the scores of the classes other than one.
struct Rivals {
  /// `scores` has one padded array for each class.
  Rivals(const std::vector<RowValues>& scores, Index label, Index row, Ints labels) {
    for (std::int32_t other = 0; other < std::ssize(scores); ++other) {
      if (other == label) continue;
      const Floats values = load(scores[other].data() + row);
      own = labels == other ? values : own;
      best = labels == other ? best : max(best, values);
    }
  }

  /// Of the row's own class, and the highest of the rest.
  Floats own = broadcast(-1e30F);
  Floats best = broadcast(-1e30F);
};

inline Floats log_sum_of_others(const std::vector<RowValues>& scores, Index label, Index row,
                                Floats top) {
  Floats total{};
  for (Index other = 0; other < std::ssize(scores); ++other) {
    if (other != label) total += exp_of_negative(load(scores[other].data() + row) - top);
  }
  for (int lane = 0; lane < lanes; ++lane) total[lane] = std::log(total[lane]);
  return top + total;
}

/// Smooth losses meet the others' log-sum-exp, which makes them the softmax's losses; the rest meet
/// their maximum. The logistic loss has no cap, and gets the log of the share in its place.
inline void face_rivals_at(const LabelledRows& rows, const std::vector<RowValues>& scores,
                           Index label, bool softly, Index row, Sides& sides) {
  Ints labels{};
  std::memcpy(&labels, rows.labels + row, 4 * std::min<Index>(lanes, rows.table.rows - row));
  const Rivals rivals(scores, label, row, labels);
  const Ints members = labels == static_cast<std::int32_t>(label);
  Floats offsets = members ? rivals.best : rivals.own;
  Floats caps = members ? broadcast(1e30F) : rivals.own - rivals.best;
  if (softly) {
    offsets = log_sum_of_others(scores, label, row, max(rivals.best, rivals.own));
    caps = members ? Floats{} : rivals.own - offsets;
    store(sides.shares.data() + row, exp_of_negative(caps));
  }
  store(sides.signs.data() + row, members ? broadcast(1.0F) : broadcast(-1.0F));
  store(sides.offsets.data() + row, offsets);
  store(sides.caps.data() + row, caps);
}

inline void face_rivals(const LabelledRows& rows, const std::vector<RowValues>& scores, Index label,
                        bool softly, Sides& sides) {
  parallel_ranges(std::ssize(sides.signs) / lanes, 20 * rows.classes, [&](Index first, Index end) {
    for (Index row = first * lanes; row < end * lanes; row += lanes)
      face_rivals_at(rows, scores, label, softly, row, sides);
  });
}

MLOPT_KERNELS_END
