#include "convex/provider.hpp"

#include <vector>

#include "convex/kernels.hpp"

namespace mlopt {
namespace {

class MemoryProvider final : public ConvexProvider {
 public:
  MemoryProvider(const Examples& examples, const Values& centres, Index cache_bytes,
                 bool keep_slopes)
      : examples_(examples),
        centres_(centres),
        cache_bytes_(cache_bytes),
        keep_slopes_(keep_slopes) {}

  [[nodiscard]] DataShape shape() const override { return DataShape::of(examples_.table); }
  [[nodiscard]] const Values& centres() const override { return centres_; }

  [[nodiscard]] std::unique_ptr<ConvexPasses> passes(const Objective& objective) const override {
    return convex_kernels().passes(examples_, objective, options(objective));
  }

  [[nodiscard]] std::unique_ptr<DualPasses> dual_passes(const Objective& objective) const override {
    return convex_kernels().dual_passes(examples_, objective, options(objective));
  }

  /// A run of rows, which read quickly, from a random place in each stretch of the table.
  [[nodiscard]] std::unique_ptr<ConvexProvider> sample(Index stride) const override {
    constexpr Index run = 8;
    auto some = std::make_unique<MemoryProvider>(examples_, centres_, cache_bytes_, false);
    Random random(0);
    for (Index stretch = 0; stretch < examples_.table.rows / (run * stride); ++stretch) {
      const Index first = run * ((stretch * stride) + random.below(stride));
      for (Index row = first; row < first + run; ++row) {
        some->numbers_.push_back(examples_.table.stored_row(row));
        some->targets_.push_back(examples_.targets[row]);
        some->weights_.push_back(static_cast<double>(stride) * examples_.weights[row]);
      }
    }
    some->examples_.table =
        examples_.table.select(some->numbers_.data(), std::ssize(some->numbers_));
    some->examples_.targets = some->targets_.data();
    some->examples_.weights = {some->weights_.data()};
    return some;
  }

 private:
  [[nodiscard]] PassOptions options(const Objective& objective) const {
    return {.cached_lines = cache_bytes_ / (8 * examples_.table.rows * objective.outputs),
            .keep_slopes = keep_slopes_};
  }

  Examples examples_;
  const Values& centres_;
  Index cache_bytes_;
  bool keep_slopes_;
  /// A sample's own.
  std::vector<Index> numbers_;
  Values targets_;
  Values weights_;
};

}  // namespace

std::unique_ptr<ConvexProvider> memory_provider(const Examples& examples, const Values& centres,
                                                Index cache_bytes, bool keep_slopes) {
  return std::make_unique<MemoryProvider>(examples, centres, cache_bytes, keep_slopes);
}

}  // namespace mlopt
