// Whether the data thin out between neighbouring centres.
//
// Rows are counted in a prism along the line from each centre to its nearest neighbour. Seen along
// that line, the prism holds the rows that are nearer to it than to any centre alongside. A convex
// prism through one log-concave cloud, such as a uniform or a Gaussian one, has a log-concave
// profile: its midpoint holds no less than the geometric mean of its ends.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/kernels/exact_centres.hpp"
#include "core/interrupt.hpp"

MLOPT_KERNELS_BEGIN

/// Points are given by their squared distances to all the centres.
class Prism {
 public:
  Prism(const Matrix& gaps, Index from, Index to)
      : from_(from),
        to_(to),
        squared_length_(gaps[from][to]),
        half_inverse_(0.5 / squared_length_) {
    for (Index centre = 0; centre < gaps.rows(); ++centre) {
      const double along = position(gaps[centre]);
      if (centre != from && centre != to && std::abs(along - 0.5) < 0.9)
        alongside_.push_back({.centre = centre, .position = along});
    }
  }

  /// 0, 1 or 2 for the slab at one centre, midway, or at the other. -1 for a point in none.
  [[nodiscard]] Index slab(const double* distances) const {
    const double along = position(distances);
    const double nearest_slab = std::floor((2 * along) + 0.5);
    const bool in_slab =
        std::abs(nearest_slab - 1) <= 1 && std::abs(along - (nearest_slab / 2)) < 0.15;
    if (!in_slab) return -1;
    const auto across = [&](Index centre, double from) {
      return distances[centre] - ((along - from) * (along - from) * squared_length_);
    };
    const double own = across(from_, 0);
    for (const Other& other : alongside_) {
      if (across(other.centre, other.position) < own) return -1;
    }
    return static_cast<Index>(nearest_slab);
  }

 private:
  struct Other {
    Index centre;
    double position;
  };

  /// 0 at the first centre, and 1 at the second.
  [[nodiscard]] double position(const double* distances) const {
    return 0.5 + ((distances[from_] - distances[to_]) * half_inverse_);
  }

  Index from_;
  Index to_;
  double squared_length_;
  double half_inverse_;
  std::vector<Other> alongside_;
};

/// One for each centre and its nearest neighbour, with mutual pairs taken once.
inline std::vector<Prism> prisms_between(const Matrix& centres) {
  const Index count = centres.rows();
  Matrix gaps(count, count);
  std::vector<Index> neighbours(count);
  parallel_ranges(count, count * centres.columns(), [&](Index first, Index end) {
    for (Index centre = first; centre < end; ++centre) {
      Index& nearest = neighbours[centre] = centre == 0 ? 1 : 0;
      for (Index other = 0; other < count; ++other) {
        gaps[centre][other] = squared_distance(centres[centre], centres[other], centres.columns());
        if (other != centre && gaps[centre][other] < gaps[centre][nearest]) nearest = other;
      }
    }
  });
  std::vector<Prism> prisms;
  for (Index centre = 0; centre < count; ++centre) {
    const Index neighbour = neighbours[centre];
    if (neighbour > centre || neighbours[neighbour] != centre)
      prisms.emplace_back(gaps, centre, neighbour);
  }
  return prisms;
}

/// Needs at least two centres.
inline Matrix measure_valley(const Table& table, Weights weights, const Matrix& centres) {
  const std::vector<Prism> prisms = prisms_between(centres);
  const ExactCentres exact(centres, table);
  const Blocks blocks{.total = table.rows,
                      .size = std::max<Index>(256, divide_up(table.rows, 256))};
  std::vector<Matrix> slabs(blocks.count(), Matrix(std::ssize(prisms), 3));
  const auto cycles =
      static_cast<double>(table.rows * centres.rows() * (16 + table.values_per_row()));
  parallel_for(blocks.count(), cycles, [&](Index block, int) {
    const Blocks runs{.total = blocks.length(block), .size = 64};
    Matrix distances(runs.size, centres.rows());
    for (Index run = 0; run < runs.count(); ++run) {
      const Index first = blocks.first(block) + runs.first(run);
      const Index count = runs.length(run);
      with_unrolled_reader(table, [&](auto& reader) {
        for (Index i = 0; i < count; ++i) {
          const auto row = reader[first + i];
          for (Index centre = 0; centre < distances.columns(); ++centre)
            distances[i][centre] = row.squared_distance(exact[centre]);
        }
      });
      for (Index i = 0; i < count; ++i) {
        for (Index prism = 0; prism < std::ssize(prisms); ++prism) {
          const Index slab = prisms[prism].slab(distances[i]);
          if (slab >= 0) slabs[block][prism][slab] += weights[first + i];
        }
      }
      check_interrupt();
    }
  });
  for (Index block = 1; block < blocks.count(); ++block) slabs[0].add(slabs[block]);
  return slabs[0];
}

MLOPT_KERNELS_END
