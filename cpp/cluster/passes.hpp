// What the k-means drivers may ask of the rows. Every answer is small, whatever the row count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/matrix.hpp"

namespace mlopt {

/// The clusters that the current labels define.
struct Summary {
  std::vector<double> weights;
  /// An empty cluster's mean is the centre that it was last given.
  Matrix means;
  /// Weighted squared distances to the cluster's mean.
  std::vector<double> scatters;
  /// Rows whose label the pass changed.
  Index moved = 0;
  /// Differences in inertia below this may be rounding.
  double uncertainty = 0;

  /// The inertia once every centre is at its cluster's mean.
  [[nodiscard]] double inertia() const { return std::reduce(scatters.begin(), scatters.end()); }

  /// How many clusters hold a row.
  [[nodiscard]] Index occupied() const {
    return std::ssize(weights) - std::ranges::count(weights, 0.0);
  }

  /// Keeps the leading clusters; new ones are empty.
  void resize(Index clusters) {
    weights.resize(clusters);
    means.resize(clusters);
    scatters.resize(clusters);
  }

  [[nodiscard]] bool improves_on(const Summary& other) const {
    return inertia() < other.inertia() - uncertainty - other.uncertainty;
  }
};

/// The rows that lie farthest from their centres, farthest first.
struct FarRows {
  Matrix rows;
  std::vector<Index> labels;
  std::vector<double> weights;
  std::vector<double> squared_distances;
};

/// A search for better centres on a sample, where rounds are cheap.
struct Exploration {
  Matrix centres;
  Index sample_size = 0;
  /// That the sample stands for.
  Index rows = 0;
  Index patience = 0;
  Index max_iter = 0;
  /// The gain at which a descent stops.
  double tolerance = 0;
  /// In passes over all the rows.
  double work = 0;
  std::uint64_t seed = 0;
};

struct Discovery {
  Matrix centres;
  /// In the sample's inertia, over the local optimum that was at hand.
  double gain = 0;
  double work_left = 0;
  Index sample_rows = 0;
};

/// Weighted rows in memory, each with its squared distance to the nearest seed. The potential is
/// the weighted sum of those, in units of the pool's own choosing.
class SeedPool {
 public:
  virtual ~SeedPool() = default;

  [[nodiscard]] virtual double potential() const = 0;
  /// Up to `count` distinct rows, by their share of the potential. None if that is zero.
  virtual Matrix draw(Index count, std::uint64_t seed) = 0;
  /// Makes a seed of the candidate that lowers the potential most, and returns its position.
  virtual Index keep_best(const Matrix& candidates) = 0;
};

class SingleRowMoves {
 public:
  virtual ~SingleRowMoves() = default;

  /// Moves rows one at a time to wherever that lowers the inertia, counting the shift of both
  /// means (Hartigan's rule). Follows `Passes::assign` or itself.
  virtual const Summary& move_single_rows() = 0;
};

/// A provider of passes over rows of positive weight. It owns the labels.
class Passes {
 public:
  virtual ~Passes() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index columns() const = 0;

  /// Forgets all seeds, and draws `count` distinct rows by weight.
  virtual Matrix draw_by_weight(Index count, std::uint64_t seed) = 0;
  /// Brings every row's distance to its nearest seed up to date with more seeds.
  virtual void add_seeds(const Matrix& seeds) = 0;
  /// All the rows, if `size` is at least their number. Otherwise about `size` of them, drawn by
  /// share of the potential and reweighted to stand for all. Valid until the next call here.
  virtual SeedPool& seed_pool(Index size, std::uint64_t seed) = 0;

  /// A hint that the next centres are not a small step from the last.
  virtual void expect_jump() = 0;
  /// Labels each row with its nearest centre in float64, the lowest on a tie. The summary is
  /// valid until the next pass.
  virtual const Summary& assign(const Matrix& centres) = 0;
  /// Null unless the rows can be visited in sequence.
  virtual SingleRowMoves* single_row_moves() { return nullptr; }
  /// Up to `count` rows that are not at their centres. Follows `assign` with these centres.
  virtual FarRows farthest(const Matrix& centres, Index count) = 0;
  /// Does `assign`, draws at most about `sample_size` rows that estimate the inertia of any
  /// centres, and runs `explore_sample` where they are.
  virtual Discovery explore(const Exploration& plan) = 0;
  /// From direct differences. Follows `assign` with these centres.
  virtual double inertia(const Matrix& centres) = 0;
};

}  // namespace mlopt
