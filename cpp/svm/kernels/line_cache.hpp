// Kernel rows of a fixed length, within a fixed size. The one unused for longest makes way.
#pragma once

#include <algorithm>
#include <list>
#include <vector>

#include "core/buffer.hpp"

namespace mlopt {

class LineCache {
 public:
  LineCache(Index rows, Index bytes) : places_(rows), floats_(bytes / 4) {}

  /// Forgets everything. Lines get room for `length` values and a vector more.
  void reset(Index length) {
    for (const Entry& entry : order_) places_[entry.row].known = false;
    order_.clear();
    stride_ = round_up(length, 16) + 16;
    capacity_ = std::min(floats_ / stride_, length);
  }

  [[nodiscard]] Index capacity() const { return capacity_; }

  /// The row's line, and whether the caller must fill it. The last `capacity` lines stay valid.
  std::pair<float*, bool> line(Index row) {
    Place& place = places_[row];
    const bool missing = !place.known;
    if (missing && std::ssize(order_) < capacity_) {
      values_.reserve(capacity_ * stride_);
      order_.push_back({.row = row, .values = values_.data() + (std::ssize(order_) * stride_)});
    } else if (missing) {
      places_[order_.back().row].known = false;
      order_.back().row = row;
    }
    if (missing) place = {.entry = std::prev(order_.end()), .known = true};
    order_.splice(order_.begin(), order_, place.entry);
    return {place.entry->values, missing};
  }

 private:
  struct Entry {
    Index row;
    float* values;
  };
  struct Place {
    std::list<Entry>::iterator entry;
    bool known = false;
  };

  std::list<Entry> order_;
  std::vector<Place> places_;
  Index floats_;
  Index stride_ = 0;
  Index capacity_ = 0;
  Buffer<float> values_;
};

}  // namespace mlopt
