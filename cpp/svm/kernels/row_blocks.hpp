// A table's packed rows, block by block. Small tables stay packed between passes.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/interrupt.hpp"
#include "core/scaled_rows.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

class RowBlocks {
 public:
  RowBlocks(const Table& table, const Layout& layout)
      : table_(table),
        layout_(layout),
        row_size_(layout.row_size(table)),
        blocks_{.total = table.rows, .size = std::clamp<Index>(16384 / row_size_ / 8 * 8, 32, 512)},
        kept_(table.rows * row_size_ <= (Index{1} << 23) ? blocks_.count() : 0) {}

  [[nodiscard]] const Blocks& blocks() const { return blocks_; }

  /// Valid until the worker asks for another.
  const ScaledRows<double>& rows(Index block, int worker) {
    ScaledRows<double>& found = kept_.empty() ? scratch_[worker] : kept_[block];
    if (kept_.empty() || found.size() == 0) {
      found.reserve(std::min(blocks_.size, table_.rows), layout_.head_width);
      found.load(table_, layout_, blocks_.first(block), blocks_.length(block));
    }
    return found;
  }

  /// Adds up `add(block, worker, sums)` over stripes that depend on the shape alone. Each stripe
  /// has `size` sums, and a row costs about `passes` times its length.
  [[gnu::noinline]] Values sum(Index size, double passes,
                               const std::function<void(Index, int, double*)>& add) {
    const Index copies =
        std::clamp<Index>(
            static_cast<Index>(passes * static_cast<double>(table_.rows * row_size_)) /
                (64 * (size + 256)) / 2,
            1, 8) *
        2;
    const Blocks stripes{.total = blocks_.count(), .size = divide_up(blocks_.count(), copies)};
    std::vector<Values> sums(stripes.count());
    parallel_for(
        stripes.count(),
        static_cast<double>(table_.rows) * (4 + (passes * static_cast<double>(row_size_) / 4)),
        [&](Index stripe, int worker) {
          sums[stripe].resize(size + 8);
          for (Index block = stripes.first(stripe); block < stripes.end(stripe); ++block) {
            add(block, worker, sums[stripe].data());
            if (block % 64 == 63) check_interrupt();
          }
        });
    for (Index stripe = 1; stripe < stripes.count(); ++stripe)
      add_multiple(sums[0], 1, sums[stripe]);
    sums[0].resize(size);
    return std::move(sums[0]);
  }

 private:
  const Table& table_;
  const Layout& layout_;
  Index row_size_;
  Blocks blocks_;
  std::vector<ScaledRows<double>> kept_;
  PerWorker<ScaledRows<double>> scratch_;
};

MLOPT_KERNELS_END
