// Each row's squared distance to its nearest seed, and the draws and trials of k-means++ on it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/exact_centres.hpp"
#include "cluster/kernels/packed_rows.hpp"
#include "core/interrupt.hpp"

MLOPT_KERNELS_BEGIN

/// Rows are drawn by a race: a row of mass m (weight times squared distance) finishes after an
/// exponential time of rate m, which comes from a hash of its number. Unlike a cumulative sum,
/// that needs no order among the rows, and small errors in the masses rarely change the winners.
class Potential final : public SeedPool {
 public:
  /// With no seeds, every distance is the same.
  Potential(PackedRows& rows, Weights weights)
      : rows_(rows),
        tiles_(rows.tiles()),
        padded_(round_up(tiles_.total, lanes)),
        nearest_(padded_) {
    if (weights.values != nullptr) {
      weights_.resize(padded_);
      largest_weight_ = *std::max_element(weights.values, weights.values + tiles_.total);
      for (Index row = 0; row < tiles_.total; ++row) {
        weights_[row] = static_cast<float>(std::max(weights[row] / largest_weight_, 1e-30));
      }
    }
    for_each_tile(0, [&](Index tile, int) {
      std::fill(nearest_.data() + tiles_.first(tile), nearest_.data() + tiles_.end(tile), farthest);
    });
    std::fill(nearest_.data() + tiles_.total, nearest_.data() + padded_, 0.0F);
    potential_ =
        farthest * (weights_.empty() ? static_cast<double>(tiles_.total)
                                     : std::accumulate(weights_.begin(), weights_.end(), 0.0));
  }

  [[nodiscard]] double potential() const override { return potential_; }

  Matrix draw(Index count, std::uint64_t seed) override { return draw_between(1, count, seed); }

  /// At least `least` rows, if so many have mass, and at most `most`.
  Matrix draw_between(Index least, Index most, std::uint64_t seed) {
    std::vector<Finisher> finishers;
    double time = static_cast<double>((2 * most) + 8) / potential_;
    for (; potential_ > 0 && std::ssize(finishers) < least; time *= 64) {
      finishers = race(time, seed);
      if (time > 1e50) break;
    }
    std::ranges::sort(finishers);
    Matrix drawn(std::min(most, std::ssize(finishers)), rows_.table().columns);
    for (Index i = 0; i < drawn.rows(); ++i) copy_row(rows_.table(), finishers[i].second, drawn[i]);
    return drawn;
  }

  void add_seeds(const Matrix& seeds) {
    const ExactCentres exact = pack(seeds);
    std::vector<double> totals(tiles_.count());
    for_each_tile(seeds.rows(), [&](Index tile, int worker) {
      rows_.with_tile(
          tile, worker, packed_, [&](auto filter, const auto& rows, const auto& centres) {
            Floats total{};
            Floats nearest{};
            scan(filter, rows, centres, tile, exact, seeds.rows(),
                 [&](Index row, Index seed, Floats distance) MLOPT_INLINE_LAMBDA {
                   nearest = min(seed == 0 ? load(nearest_.data() + row) : nearest, distance);
                   if (seed + 1 < seeds.rows()) return;
                   store(nearest_.data() + row, nearest);
                   total += weighted(row, nearest);
                 });
            totals[tile] = sum(total);
          });
    });
    potential_ = std::accumulate(totals.begin(), totals.end(), 0.0);
  }

  Index keep_best(const Matrix& candidates) override {
    const Index count = candidates.rows();
    const ExactCentres exact = pack(candidates);
    trials_.reserve(count * padded_);
    Matrix totals(tiles_.count(), count);
    for_each_tile(count, [&](Index tile, int worker) {
      Floats total[most_candidates];
      std::fill_n(total, count, Floats{});
      float* const trials = trials_.data();
      const float* const nearest = nearest_.data();
      rows_.with_tile(tile, worker, packed_,
                      [&](auto filter, const auto& rows, const auto& centres) {
                        scan(filter, rows, centres, tile, exact, count,
                             [=, this, &total](Index row, Index candidate, Floats distance)
                                 MLOPT_INLINE_LAMBDA {
                                   distance = min(distance, load(nearest + row));
                                   store(trials + (row * count) + (candidate * lanes), distance);
                                   total[candidate] += weighted(row, distance);
                                 });
                      });
      for (Index candidate = 0; candidate < count; ++candidate)
        totals[tile][candidate] = sum(total[candidate]);
    });
    for (Index tile = 1; tile < tiles_.count(); ++tile) {
      for (Index candidate = 0; candidate < count; ++candidate)
        totals[0][candidate] += totals[tile][candidate];
    }
    const Index best = std::min_element(totals[0], totals[0] + count) - totals[0];
    potential_ = totals[0][best];
    pending_ = {.first = best * lanes, .count = count};
    return best;
  }

  /// About `size` rows that stand for all. The potential must not be zero.
  Sample draw_sample(Index size, std::uint64_t seed) {
    const double time = static_cast<double>(size) / potential_;
    return reweighted(race(time, seed), time);
  }

  /// The same rows as a pool.
  std::unique_ptr<Potential> sample(Index size, std::uint64_t seed) {
    const double time = static_cast<double>(size) / potential_;
    const std::vector<Finisher> finishers = race(time, seed);
    auto drawn = std::make_unique<Drawn>();
    drawn->sample = reweighted(finishers, time);
    const Table table = drawn->sample.of(rows_.table());
    drawn->rows = std::make_unique<PackedRows>(table, rows_.frame(), rows_.filter(), true);
    auto pool = std::make_unique<Potential>(*drawn->rows, Weights{drawn->sample.weights.data()});
    pool->drawn_ = std::move(drawn);
    pool->numbers_.resize(pool->padded_);
    pool->potential_ = 0;
    for (Index i = 0; i < table.rows; ++i) {
      pool->numbers_[i] = static_cast<std::uint32_t>(finishers[i].second);
      pool->nearest_[i] = nearest_[finishers[i].second];
      pool->potential_ += pool->weight(i) * pool->nearest_[i];
    }
    return pool;
  }

 private:
  /// A finishing time and a row.
  using Finisher = std::pair<double, Index>;

  /// What a sample owns.
  struct Drawn {
    Sample sample;
    std::unique_ptr<PackedRows> rows;
  };

  /// Where the last winning trial lies in `trials_`, until the next race copies it to `nearest_`.
  struct Pending {
    Index first = 0;
    Index count = 0;
  };

  static constexpr Index most_candidates = 32;
  /// Greater squared distances count as this, so that their sums stay finite.
  static constexpr float farthest = 10 * largest_squared_norm;

  /// Weights each row by one over its chance of finishing within `time`.
  [[nodiscard]] Sample reweighted(const std::vector<Finisher>& finishers, double time) const {
    Sample sample;
    for (const auto& [unused, row] : finishers) {
      sample.stored_rows.push_back(rows_.table().stored_row(row));
      sample.weights.push_back(largest_weight_ * weight(row) /
                               -std::expm1(-time * weight(row) * nearest_[row]));
    }
    return sample;
  }

  [[nodiscard]] double weight(Index row) const { return weights_.empty() ? 1.0 : weights_[row]; }

  [[nodiscard]] MLOPT_INLINE Floats weighted(Index row, Floats distance) const {
    return weights_.empty() ? distance : distance * load(weights_.data() + row);
  }

  template <class Body>
  void for_each_tile(Index centres, const Body& body) {
    const double cycles = centres == 0 ? 2.0 * static_cast<double>(padded_) : rows_.cycles(centres);
    parallel_for(tiles_.count(), cycles, body);
  }

  ExactCentres pack(const Matrix& centres) {
    const std::vector<std::uint8_t> changed(centres.rows(), 1);
    packed_.pack(rows_.filter(), centres.table(), rows_.frame(), changed.data());
    return {centres, rows_.table()};
  }

  /// Calls `visit(first row, centre, squared distances)` for each vector of rows and, within it,
  /// each centre in order. Distances too short for the filter to see are measured exactly.
  template <class Filter, class Visit>
  MLOPT_INLINE void scan(Filter /*kind*/, const typename Filter::Tile& tile,
                         const typename Filter::Centres& centres, Index number,
                         const ExactCentres& exact, Index count, const Visit& visit) const {
    const Index first = tiles_.first(number);
    for (Index row = first; row < tiles_.end(number); row += lanes) {
      if (tile.trusted && centres.trusted) {
        const typename Filter::Batch batch(tile, centres, Run{row - first});
        const Floats blur = batch.blur();
        batch.scan(0, count, [&](Index centre, Floats distance) MLOPT_INLINE_LAMBDA {
          const LaneBits blurred = lane_bits(distance < blur);
          if (blurred != 0) [[unlikely]]
            distance = measure(row, blurred, exact[centre], distance);
          visit(row, centre, distance);
        });
      } else {
        for (Index centre = 0; centre < count; ++centre) {
          visit(row, centre, measure(row, first_lanes(lanes), exact[centre], Floats{}));
        }
      }
      if (count > 256) check_interrupt();
    }
  }

  [[nodiscard, gnu::noinline]] Floats measure(Index row, LaneBits wanted, Point centre,
                                              Floats distances) const {
    const double scale = rows_.frame().scale;
    distances = max(distances, Floats{});
    AnyReader reader(rows_.table());
    for (LaneBits left = wanted & first_lanes(tiles_.total - row); left != 0;) {
      const int lane = pop_lane(left);
      const double distance = reader[row + lane].squared_distance(centre) * scale * scale;
      distances[lane] = static_cast<float>(std::min<double>(distance, farthest));
    }
    return distances;
  }

  /// Uniform in (0, 1), from the row's number and the seed.
  [[nodiscard]] MLOPT_INLINE Floats uniform(Index row, std::uint64_t seed) const {
    Words bits = numbers_.empty()
                     ? same_bits<Words>(lane_numbers()) + static_cast<std::uint32_t>(row)
                     : load(numbers_.data() + row);
    bits = (bits + static_cast<std::uint32_t>(seed)) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 16U) ^ static_cast<std::uint32_t>((seed >> 32U) + (row >> 32))) *
           0x85ebca6bU;
    bits = (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
    return (to_floats(same_bits<Ints>((bits ^ (bits >> 16U)) >> 1U)) + 0.5F) * 0x0.fffffp-31F;
  }

  /// The rows that finish within `time`, in row order.
  std::vector<Finisher> race(double time, std::uint64_t seed) {
    std::vector<std::vector<Finisher>> by_tile(tiles_.count());
    const Pending pending = std::exchange(pending_, {});
    const auto rate = static_cast<float>(time);
    for_each_tile(0, [&](Index tile, int) {
      for (Index row = tiles_.first(tile); row < tiles_.end(tile); row += lanes) {
        if (pending.count > 0) {
          store(nearest_.data() + row,
                load(trials_.data() + (row * pending.count) + pending.first));
        }
        const Floats chance = uniform(row, seed);
        // An exponential variable is no less than the uniform one that it is made from.
        LaneBits close = lane_bits(chance < weighted(row, load(nearest_.data() + row)) * rate);
        while (close != 0) {
          const int lane = pop_lane(close);
          const double finish =
              -std::log1p(-double{chance[lane]}) / (weight(row + lane) * nearest_[row + lane]);
          if (finish < time) by_tile[tile].emplace_back(finish, row + lane);
        }
      }
    });
    std::vector<Finisher> finishers;
    for (const auto& part : by_tile) finishers.insert(finishers.end(), part.begin(), part.end());
    return finishers;
  }

  std::unique_ptr<Drawn> drawn_;
  PackedRows& rows_;
  Blocks tiles_;
  Index padded_;
  Buffer<float> nearest_;
  /// Relative to the largest; empty if all are 1.
  std::vector<float> weights_;
  double largest_weight_ = 1;
  /// A sample's row numbers in the whole table.
  std::vector<std::uint32_t> numbers_;
  Buffer<float> trials_;
  Pending pending_;
  PackedCentres packed_;
  double potential_ = 0;
};

MLOPT_KERNELS_END
