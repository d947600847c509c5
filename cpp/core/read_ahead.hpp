// Spreads the fetching of a table's next rows over the arithmetic on the present ones.
#pragma once

#include <algorithm>

#include "core/simd.hpp"

MLOPT_KERNELS_BEGIN

/// Does nothing unless the rows are dense and lie in one run of memory, or in one for each column.
class ReadAhead {
 public:
  ReadAhead(const Table& table, Index first, Index count, Index parts) {
    count = std::min(count, table.rows - first);
    const bool by_row = table.column_stride == 1 && table.row_stride == table.columns;
    if (table.sparse() || table.selection != nullptr || count <= 0) return;
    if (!by_row && table.row_stride != 1) return;
    const Index size = table.single_precision ? 4 : 8;
    run_ = static_cast<const char*>(table.values) + (first * table.row_stride * size);
    run_bytes_ = count * table.row_stride * size;
    run_stride_ = table.column_stride * size;
    runs_left_ = by_row ? 1 : table.columns;
    part_bytes_ = round_up(divide_up(runs_left_ * round_up(run_bytes_, line), parts), line);
  }

  MLOPT_INLINE void fetch_part() {
    for (Index wanted = part_bytes_; wanted > 0 && runs_left_ > 0;) {
      const Index end = std::min(run_bytes_, done_ + wanted);
      wanted -= end - done_;
      for (; done_ < end; done_ += line) __builtin_prefetch(run_ + done_, 0, 2);
      if (done_ < run_bytes_) return;
      done_ = 0;
      if (--runs_left_ > 0) run_ += run_stride_;
    }
  }

 private:
  static constexpr Index line = 64;

  const char* run_ = nullptr;
  Index run_bytes_ = 0;
  Index run_stride_ = 0;
  Index runs_left_ = 0;
  Index part_bytes_ = 0;
  Index done_ = 0;
};

MLOPT_KERNELS_END
