// How a driver tells its caller where it stands, and learns that it should stop.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "core/table.hpp"

namespace mlopt {

enum class Status : std::uint8_t { converged, max_iter, stopped, stalled, diverged, separable };

/// Receives the stage, the number of steps so far and the objective. Returns true to stop.
using Observer = std::function<bool(const char*, Index, double)>;

/// Records the objective after each step, and shows it to an observer if there is one.
class Progress {
 public:
  Progress() = default;
  explicit Progress(Observer observer) : observer_(std::move(observer)) {}

  void step(const char* stage, double objective) {
    history_.push_back(objective);
    ++steps_;
    if (observer_ && !stopped_) stopped_ = observer_(stage, steps_, objective);
  }

  [[nodiscard]] bool stopped() const { return stopped_; }

  /// For a solver that has ended without converging.
  [[nodiscard]] Status cause_of_end(bool out_of_steps) const {
    if (stopped_) return Status::stopped;
    return out_of_steps ? Status::max_iter : Status::stalled;
  }

  /// The objectives since the last call.
  std::vector<double> take_history() { return std::exchange(history_, {}); }

 private:
  Observer observer_;
  std::vector<double> history_;
  Index steps_ = 0;
  bool stopped_ = false;
};

}  // namespace mlopt
