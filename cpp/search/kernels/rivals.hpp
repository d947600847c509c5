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

/// `scores` has one padded array for each class. Smooth losses meet the others' log-sum-exp, which
/// makes them the softmax's losses; the rest meet their maximum.
inline void face_rivals(const LabelledRows& rows, const std::vector<RowValues>& scores, Index label,
                        bool softly, Sides& sides) {
  const Index vectors = std::ssize(sides.signs) / lanes;
  parallel_ranges(vectors, 20 * rows.classes, [&](Index first, Index end) {
    for (Index row = first * lanes; row < end * lanes; row += lanes) {
      Ints labels{};
      std::memcpy(&labels, rows.labels + row, 4 * std::min<Index>(lanes, rows.table.rows - row));
      Floats own{};
      Floats rival = broadcast(-1e30F);
      for (std::int32_t other = 0; other < rows.classes; ++other) {
        if (other == label) continue;
        const Floats values = load(scores[other].data() + row);
        own = labels == other ? values : own;
        rival = labels == other ? rival : max(rival, values);
      }
      const Ints members = labels == static_cast<std::int32_t>(label);
      Floats offsets = members ? rival : own;
      if (softly) {
        const Floats top = max(rival, offsets);
        Floats total{};
        for (Index other = 0; other < rows.classes; ++other) {
          if (other != label) total += exp_of_negative(load(scores[other].data() + row) - top);
        }
        const Floats shares = exp_of_negative(offsets - top) / total;
        store(sides.shares.data() + row, members ? broadcast(1.0F) : shares);
        for (int lane = 0; lane < lanes; ++lane) offsets[lane] = top[lane] + std::log(total[lane]);
      }
      store(sides.signs.data() + row, members ? broadcast(1.0F) : broadcast(-1.0F));
      store(sides.offsets.data() + row, offsets);
      // The logistic loss has no cap, but its fixed part is the log of the share.
      store(sides.caps.data() + row,
            members ? broadcast(softly ? 0 : 1e30F) : own - (softly ? offsets : rival));
    }
  });
}

MLOPT_KERNELS_END
