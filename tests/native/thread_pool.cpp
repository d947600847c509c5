// Drives the thread pool in each way that the library does, for ThreadSanitizer to watch.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/interrupt.hpp"
#include "core/threads.hpp"

namespace {

using mlopt::Index;

constexpr double worth_every_thread = 1e9;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "Failed: %s\n", what);
  std::abort();
}

/// Plain writes, which are races unless the pool orders each job after the last.
void add_up(Index tasks) {
  std::vector<Index> values(tasks);
  mlopt::PerWorker<Index> counts;
  for (int round = 0; round < 3; ++round) {
    mlopt::parallel_for(tasks, worth_every_thread, [&](Index task, int worker) {
      values[(task + round) % tasks] += task;
      ++counts[worker];
    });
  }
  require(std::reduce(values.begin(), values.end()) == 3 * tasks * (tasks - 1) / 2,
          "each task runs once");
}

template <class Body>
bool throws(const Body& body) {
  try {
    mlopt::parallel_for(64, worth_every_thread, body);
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

void use_the_pool() {
  for (Index round = 0; round < 300; ++round) {
    add_up(1 + (round % 40));
    mlopt::parallel_for(4, worth_every_thread, [](Index, int) { add_up(5); });
    const auto fail = [&](Index task, int) {
      if (task % 16 == round % 16) throw std::runtime_error("a task failed");
    };
    require(throws(fail), "a task's error reaches the caller");
    // Long enough for the helpers to fall asleep.
    if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

void interrupt_endless_tasks() {
  const mlopt::InterruptScope scope([] { throw std::runtime_error("interrupted"); });
  const auto endless = [](Index, int) {
    while (true) mlopt::check_interrupt();
  };
  require(throws(endless), "an interrupt ends every task");
}

}  // namespace

int main() {
  mlopt::set_thread_count(4);
  use_the_pool();
  interrupt_endless_tasks();
  std::vector<std::thread> callers;
  callers.reserve(3);
  for (int caller = 0; caller < 3; ++caller) callers.emplace_back(use_the_pool);
  for (const int count : {2, 7, 1, 3}) {
    mlopt::set_thread_count(count);
    use_the_pool();
  }
  for (std::thread& caller : callers) caller.join();
}
