// Rough cycle counts, by which solvers choose their way. They depend on the shape alone, so a fit
// takes the same way on any number of threads.
#pragma once

#include <algorithm>

#include "convex/problem.hpp"

namespace mlopt {

class Costs {
 public:
  Costs(const DataShape& shape, Index outputs)
      : shape_(shape),
        rows_(static_cast<double>(shape.rows)),
        outputs_(static_cast<double>(outputs)),
        round_trip_(shape.remote ? 1e8 : 0) {}

  [[nodiscard]] double rows() const { return rows_; }
  [[nodiscard]] bool sparse() const { return shape_.sparse; }

  /// Reading this share of the rows twice, as coordinate descent does.
  [[nodiscard]] double sweep(double share) const {
    const double row = 20 + (static_cast<double>(shape_.entries) * (shape_.sparse ? 3 : 1));
    return 2e3 + (outputs_ * share * rows_ * row);
  }

  /// A product with X and one with its transpose, on this share of the rows.
  [[nodiscard]] double pass(double share = 1) const {
    return round_trip_ + sweep(share) + (10 * outputs_ * static_cast<double>(shape_.columns));
  }

  /// Forming and factorising the Hessian on so many columns.
  [[nodiscard]] double factorisation(Index columns, double share = 1) const {
    const auto count = static_cast<double>(columns);
    const double entries = std::min(static_cast<double>(shape_.entries), count);
    const double row =
        6 * entries < count ? entries * (entries + 8) : (count + 12) * (count + 12) / 16;
    const double pairs = std::max(outputs_ * (outputs_ - 1) / 2, 1.0);
    const double size = outputs_ * count;
    return (pass(share) / 2) + (share * rows_ * pairs * row) + (size * size * (size + 300) / 48);
  }

  /// Whether the Hessian on so many columns takes a tolerable time and memory.
  [[nodiscard]] bool can_factorise(Index columns) const {
    return outputs_ * static_cast<double>(columns) <= 3000;
  }

  /// Iteration takes some ten passes for a step, and a factorisation serves for several steps. It
  /// is also safe from every scale and correlation, which is worth a millisecond.
  [[nodiscard]] bool favours_factorisation(Index columns) const {
    return can_factorise(columns) && factorisation(columns) <= (30 * pass()) + 3e6;
  }

 private:
  DataShape shape_;
  double rows_;
  double outputs_;
  double round_trip_;
};

}  // namespace mlopt
