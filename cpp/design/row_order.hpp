// The order in which an epoch visits the rows.
#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "core/threads.hpp"

namespace mlopt {

/// Shuffles runs of consecutive rows. Fetching eight rows costs little more than fetching one, and
/// the runs of a part are then interleaved, so rows sorted by their label still come mixed.
class RowOrder {
 public:
  RowOrder(Index rows, Index run_length)
      : length_(run_length), rest_(rows % run_length), starts_(rows / run_length) {
    reset();
  }

  /// The order depends on `random` alone, so that epochs in separate calls match those in one.
  void shuffle(Random& random) {
    reset();
    random.shuffle(starts_);
  }

  [[nodiscard]] Index runs() const { return std::ssize(starts_); }
  [[nodiscard]] Index run_length() const { return length_; }
  [[nodiscard]] Index start(Index run) const { return starts_[run]; }
  [[nodiscard]] std::span<const Index> starts(Index first_run, Index count) const {
    return std::span(starts_).subspan(first_run, count);
  }
  /// The last rows, which fill no run.
  [[nodiscard]] Index rest() const { return rest_; }

 private:
  void reset() {
    for (Index run = 0; run < runs(); ++run) starts_[run] = run * length_;
  }

  Index length_;
  Index rest_;
  std::vector<Index> starts_;
};

}  // namespace mlopt
