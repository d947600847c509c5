// Limited-memory BFGS on top of a preconditioner.
#pragma once

#include <cstdint>
#include <functional>

#include "core/metric.hpp"
#include "core/secants.hpp"

namespace mlopt {

struct Sloped {
  Values x;
  double value = 0;
  Values gradient;
};

class QuasiNewton {
 public:
  /// Sets the value and the gradient from x.
  using Evaluate = std::function<void(Sloped&)>;
  enum class Outcome : std::uint8_t { moved, converged, stalled };

  /// The metric must outlive this.
  QuasiNewton(Evaluate evaluate, const Metric& metric)
      : evaluate_(std::move(evaluate)), metric_(metric) {}

  /// Takes one step, unless that would promise no more than `negligible`.
  Outcome step(Sloped& point, double negligible);

 private:
  [[nodiscard]] Values direction(const Values& gradient) const;
  void remember(const Sloped& before, const Sloped& after);

  Evaluate evaluate_;
  const Metric& metric_;
  Secants secants_{10};
  double scale_ = 1;
};

}  // namespace mlopt
