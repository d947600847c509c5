// Spreads the fetching of a table's next rows over the arithmetic on the present ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/simd.hpp"

MLOPT_KERNELS_BEGIN

class ReadAhead {
 public:
  void clear() {
    spans_.clear();
    next_ = 0;
    lines_ = 0;
  }

  /// Adds as many of these rows as the table has.
  void add_rows(const Table& table, Index first, Index count) {
    count = std::min(count, table.rows - first);
    if (count <= 0) return;
    const Index top = table.stored_row(first);
    const Index length = std::min(table.stored_row(first + count - 1) + 1 - top, 2 * count);
    const Index size = table.single_precision ? 4 : 8;
    const auto* values = static_cast<const char*>(table.values);
    if (table.sparse()) {
      const Index start = table.row_starts[top];
      const Index entries = table.row_starts[top + length] - start;
      add(table.column_indices + start, entries * 4);
      add(values + (start * size), entries * size);
    } else if (table.column_stride == 1 && table.row_stride == table.columns) {
      add(values + (top * table.row_stride * size), length * table.columns * size);
    } else if (table.column_stride == 1) {
      for (Index row = top; row < top + length; ++row)
        add(values + (row * table.row_stride * size), table.columns * size);
    } else if (table.row_stride == 1) {
      for (Index column = 0; column < table.columns; ++column)
        add(values + ((top + (column * table.column_stride)) * size), length * size);
    }
  }

  void add(const void* start, Index bytes) {
    const auto offset = static_cast<Index>(reinterpret_cast<std::uintptr_t>(start) % line);
    spans_.push_back(
        {.start = static_cast<const char*>(start), .lines = divide_up(offset + bytes, line)});
    lines_ += spans_.back().lines;
  }

  /// How many lines each of this many calls must fetch.
  [[nodiscard]] Index share(Index calls) const { return divide_up(lines_, calls); }

  MLOPT_INLINE void fetch(Index lines) {
    while (lines > 0 && next_ < std::ssize(spans_)) {
      Span& span = spans_[next_];
      const Index count = std::min(lines, span.lines);
      const char* const start = span.start;
      for (Index i = 0; i < count; ++i) __builtin_prefetch(start + (i * line), 0, 2);
      span = {.start = start + (count * line), .lines = span.lines - count};
      lines -= count;
      next_ += static_cast<Index>(span.lines == 0);
    }
  }

 private:
  static constexpr Index line = 64;

  struct Span {
    const char* start;
    Index lines;
  };

  std::vector<Span> spans_;
  Index next_ = 0;
  Index lines_ = 0;
};

MLOPT_KERNELS_END
