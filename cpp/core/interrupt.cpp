#include "core/interrupt.hpp"

namespace mlopt {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds poll_interval{50};

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(void (*poll)())
    : poll_(poll), due_(Clock::now() + poll_interval), outer_(innermost) {
  innermost = this;
}

InterruptScope::~InterruptScope() { innermost = outer_; }

void check_interrupt() {
  InterruptScope* scope = innermost;
  if (scope == nullptr || Clock::now() < scope->due_) return;
  scope->poll_();
  scope->due_ = Clock::now() + poll_interval;
}

}  // namespace mlopt
