// The thread pool. It survives fork, and calls from several threads at once.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "core/table.hpp"

namespace mlopt {

constexpr int max_threads = 256;

int thread_count();
void set_thread_count(int count);
/// While set, the calling thread does its jobs by itself. Returns the setting before.
bool work_alone(bool alone);

namespace detail {
using TaskFunction = void (*)(const void* body, Index task, int worker);
void run_tasks(Index tasks, double cycles, TaskFunction function, const void* body);
}  // namespace detail

/// Calls `body(task, worker)` for each task below `tasks`, and rethrows the first exception.
///
/// `cycles` is a rough cost of the whole job, which keeps small jobs on the calling thread. Which
/// worker runs a task varies, so a result may depend on `task` but never on `worker`.
template <class Body>
void parallel_for(Index tasks, double cycles, const Body& body) {
  detail::run_tasks(
      tasks, cycles,
      [](const void* erased, Index task, int worker) {
        (*static_cast<const Body*>(erased))(task, worker);
      },
      &body);
}

/// A fixed cut of `total` items into blocks, which depends on no thread count.
struct Blocks {
  Index total = 0;
  Index size = 1;

  /// Blocks that each take some tens of microseconds.
  static Blocks costing(Index total, Index cycles_per_item) {
    return {.total = total, .size = std::max<Index>(1, 65536 / (cycles_per_item + 1))};
  }

  [[nodiscard]] Index count() const { return divide_up(total, size); }
  [[nodiscard]] Index first(Index block) const { return block * size; }
  [[nodiscard]] Index end(Index block) const { return std::min(total, (block + 1) * size); }
  [[nodiscard]] Index length(Index block) const { return end(block) - first(block); }
};

/// Calls `body(first, end)` on ranges that cover `total` independent items.
template <class Body>
void parallel_ranges(Index total, Index cycles_per_item, const Body& body) {
  const Blocks blocks = Blocks::costing(total, cycles_per_item);
  parallel_for(blocks.count(), static_cast<double>(total) * static_cast<double>(cycles_per_item),
               [&](Index block, int) { body(blocks.first(block), blocks.end(block)); });
}

/// The results of `body(first, end)` on the same ranges, in order, for a reduction that gives the
/// same bits on any number of threads.
template <class Body>
auto map_ranges(Index total, Index cycles_per_item, const Body& body) {
  const Blocks blocks = Blocks::costing(total, cycles_per_item);
  std::vector<decltype(body(0, 0))> results(blocks.count());
  parallel_ranges(total, cycles_per_item,
                  [&](Index first, Index end) { results[first / blocks.size] = body(first, end); });
  return results;
}

/// Scratch space for each worker, made on first use.
template <class Scratch>
class PerWorker {
 public:
  Scratch& operator[](int worker) {
    if (!slots_[worker]) slots_[worker] = std::make_unique<Scratch>();
    return *slots_[worker];
  }

 private:
  std::array<std::unique_ptr<Scratch>, max_threads> slots_;
};

}  // namespace mlopt
