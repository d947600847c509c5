// Where a problem's rows are held.
#pragma once

#include <memory>

#include "convex/passes.hpp"

namespace mlopt {

/// It must outlive what it makes.
class ConvexProvider {
 public:
  virtual ~ConvexProvider() = default;

  [[nodiscard]] virtual DataShape shape() const = 0;
  /// What its passes subtract from the columns.
  [[nodiscard]] virtual const Values& centres() const = 0;
  [[nodiscard]] virtual std::unique_ptr<ConvexPasses> passes(const Objective& objective) const = 0;
  /// These two are null if it has none.
  [[nodiscard]] virtual std::unique_ptr<DualPasses> dual_passes(
      const Objective& /*objective*/) const {
    return nullptr;
  }
  /// About one row in `stride`.
  [[nodiscard]] virtual std::unique_ptr<ConvexProvider> sample(Index /*stride*/) const {
    return nullptr;
  }
};

/// The centres and the examples' arrays must outlive it. It caches what fits in `cache_bytes` for
/// each problem.
std::unique_ptr<ConvexProvider> memory_provider(const Examples& examples, const Values& centres,
                                                Index cache_bytes, bool keep_slopes);

}  // namespace mlopt
