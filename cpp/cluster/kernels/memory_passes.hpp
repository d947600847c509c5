// The provider of k-means passes for rows in memory.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <queue>
#include <utility>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/assignment.hpp"
#include "cluster/kernels/cluster_sums.hpp"
#include "cluster/kernels/coreset.hpp"
#include "cluster/kernels/inertia.hpp"
#include "cluster/kernels/potential.hpp"
#include "cluster/refinement.hpp"

MLOPT_KERNELS_BEGIN

class MemoryPasses final : public LocalPasses, public SingleRowMoves {
 public:
  MemoryPasses(const Table& table, Weights weights, AnyFilter filter)
      : table_(table),
        weights_(weights),
        frame_(table, table),
        rows_(table, frame_, filter, !table.mapped),
        assignment_(rows_, bound_bytes()),
        sums_(table, weights) {}

  [[nodiscard]] Index rows() const override { return table_.rows; }
  [[nodiscard]] Index columns() const override { return table_.columns; }
  [[nodiscard]] const std::int32_t* labels() const override { return assignment_.labels(); }

  Matrix draw_by_weight(Index count, std::uint64_t seed) override {
    forget_seeds();
    return potential_->draw_between(count, count, seed);
  }

  void add_seeds(const Matrix& seeds) override { potential_->add_seeds(seeds); }

  SeedPool& seed_pool(Index size, std::uint64_t seed) override {
    pool_.reset();
    if (size >= table_.rows || potential_->potential() == 0) return *potential_;
    pool_ = potential_->sample(size, seed);
    return *pool_;
  }

  Sample draw_by_potential(const Matrix& seeds, Index size, std::uint64_t seed) override {
    forget_seeds();
    potential_->add_seeds(seeds);
    return potential_->potential() > 0 ? potential_->draw_sample(size, seed) : Sample{};
  }

  void expect_jump() override { assignment_.expect_jump(); }

  const Summary& assign(const Matrix& centres) override {
    pool_.reset();
    potential_.reset();
    assignment_.assign(centres);
    sums_.apply(assignment_.moves(), labels(), centres);
    return sums_.summary();
  }

  SingleRowMoves* single_row_moves() override { return this; }

  const Summary& move_single_rows() override {
    assignment_.propose(sums_.summary().means, sums_.counts().data());
    sums_.move_singly(assignment_.moves(), assignment_.labels());
    return sums_.summary();
  }

  FarRows farthest(const Matrix& centres, Index count) override {
    // Distance and negated row, so that the earlier of two equal rows counts as farther.
    using Entry = std::pair<double, Index>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> kept;
    const ExactCentres exact(centres, table_);
    const float* upper = assignment_.upper_bounds();
    AnyReader reader(table_);
    double threshold = 0;
    for (Index row = 0; row < table_.rows; ++row) {
      if (row % 4096 == 0) check_interrupt();
      if (upper[row] < threshold) continue;
      const Point centre = exact[labels()[row]];
      const double distance = reader[row].squared_distance(centre);
      // The mean of equal sparse rows can miss them by a rounding error.
      if (distance <= 1e-26 * centre.squared_norm) continue;
      kept.emplace(distance, -row);
      if (std::ssize(kept) > count) kept.pop();
      if (std::ssize(kept) == count) threshold = std::sqrt(kept.top().first) * frame_.scale;
    }
    FarRows far{.rows = Matrix(std::ssize(kept), table_.columns),
                .labels = std::vector<Index>(kept.size()),
                .weights = std::vector<double>(kept.size()),
                .squared_distances = std::vector<double>(kept.size())};
    for (; !kept.empty(); kept.pop()) {
      const Index position = std::ssize(kept) - 1;
      const Index row = -kept.top().second;
      copy_row(table_, row, far.rows[position]);
      far.labels[position] = labels()[row];
      far.weights[position] = weights_[row];
      far.squared_distances[position] = kept.top().first;
    }
    return far;
  }

  Sample draw_coreset(const Matrix& centres, Index size, std::uint64_t seed) override {
    return coreset(table_, weights_, centres, sums_.summary(), labels(), size, seed);
  }

  Discovery explore(const Exploration& plan) override {
    assign(plan.centres);
    const Sample drawn = draw_coreset(plan.centres, plan.sample_size, plan.seed);
    MemoryPasses sample(drawn.of(table_), {drawn.weights.data()}, rows_.filter());
    return explore_sample(sample, plan);
  }

  double inertia(const Matrix& centres) override {
    return direct_inertia(table_, weights_, centres, labels());
  }

 private:
  void forget_seeds() {
    assignment_.release();
    potential_.reset();
    potential_ = std::make_unique<Potential>(rows_, weights_);
  }

  /// The packed rows and the lower bounds together take at most the size of X, plus 56 bytes a
  /// row, plus 16 MiB. A mapped file gets no share of its own size.
  [[nodiscard]] Index bound_bytes() const {
    const Index spare = table_.mapped ? 0 : table_.bytes_per_row() - rows_.bytes_per_row();
    return spare + 56 + ((Index{16} << 20) / table_.rows);
  }

  Table table_;
  Weights weights_;
  Frame frame_;
  PackedRows rows_;
  Assignment assignment_;
  ClusterSums sums_;
  std::unique_ptr<Potential> potential_;
  std::unique_ptr<Potential> pool_;
};

MLOPT_KERNELS_END
