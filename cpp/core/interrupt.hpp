// Lets long computations notice Ctrl-C without knowing about Python.
#pragma once

#include <chrono>

namespace mlopt {

/// While alive, `check_interrupt` on this thread calls `poll`, which throws to abandon the work.
class InterruptScope {
 public:
  explicit InterruptScope(void (*poll)());
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend void check_interrupt();

  void (*poll_)();
  std::chrono::steady_clock::time_point due_;
  InterruptScope* outer_;
};

/// Costs a clock reading, and polls at most every 50 ms. `parallel_for` calls it between tasks,
/// so only tasks and serial loops that can run long need to.
void check_interrupt();

}  // namespace mlopt
