#include "search/coordinate_descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// Bounds a descent on a function with no minimum.
constexpr int most_repeats = 1000;

class CoordinateDescent {
 public:
  CoordinateDescent(Landscape& landscape, CoordinateOptions options, Random& random)
      : landscape_(landscape),
        options_(options),
        random_(random),
        order_(landscape.here().x.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  Location run() {
    Location best = landscape_.here();
    const double start = best.value;
    for (int cycle = 0; cycle < most_repeats && best.value > landscape_.floor(); ++cycle) {
      if (options_.step == 0) landscape_.begin_cycle();
      if (value() < best.value) best = landscape_.here();
      const auto gains = [&] {
        return best.value - value() > landscape_.negligible(start - best.value);
      };
      visit_coordinates();
      if (options_.step == 0 && gains()) follow_net_move(best.x);
      if (landscape_.has_corners() && !gains()) try_random_directions();
      landscape_.end_cycle();
      const bool gained = gains();
      if (value() <= best.value) best = landscape_.here();
      if (!gained) break;
    }
    return best;
  }

 private:
  [[nodiscard]] double value() const { return landscape_.here().value; }
  [[nodiscard]] bool exhausted() const {
    return landscape_.evaluations() >= options_.max_evaluations;
  }

  void visit_coordinates() {
    random_.shuffle(order_);
    for (const Index coordinate : order_) {
      direction_.assign(1, {coordinate, 1});
      optimise();
    }
  }

  /// Coordinates zigzag down a valley, and their sum points along it.
  void follow_net_move(const Values& from) {
    direction_.clear();
    for (const Index coordinate : order_) {
      const double move = landscape_.here().x[coordinate] - from[coordinate];
      if (move != 0) direction_.emplace_back(coordinate, move);
    }
    if (direction_.size() > 1) optimise();
  }

  void try_random_directions() {
    const Index size = std::ssize(order_);
    const Index mixed = std::min<Index>(size, 24);
    for (Index tried = 0; size > 1 && tried < std::clamp<Index>(size, 6, 32); ++tried) {
      direction_.clear();
      for (Index i = 0; i < mixed; ++i) {
        std::swap(order_[i], order_[i + random_.below(size - i)]);
        direction_.emplace_back(order_[i], random_.normal() / std::sqrt(mixed));
      }
      if (options_.step == 0) landscape_.shape(direction_);
      optimise();
    }
  }

  void optimise() {
    if (exhausted()) return;
    if (options_.step == 0) {
      landscape_.search_line(direction_);
    } else if (!walk(options_.step)) {
      walk(-options_.step);
    }
    if (++lines_ % 16 == 0) check_interrupt();
  }

  /// Repeats a step while it helps, and returns whether it ever did.
  bool walk(double step) {
    int taken = 0;
    for (; taken < most_repeats && !exhausted(); ++taken) {
      if (landscape_.try_step(direction_, step) >= value()) break;
      landscape_.take_step();
    }
    return taken > 0;
  }

  Landscape& landscape_;
  CoordinateOptions options_;
  Random& random_;
  std::vector<Index> order_;
  Direction direction_;
  Index lines_ = 0;
};

}  // namespace

Location descend_coordinates(Landscape& landscape, CoordinateOptions options, Random& random) {
  return CoordinateDescent(landscape, options, random).run();
}

}  // namespace mlopt
