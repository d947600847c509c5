#include "cluster/grouping.hpp"

#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "cluster/kernels.hpp"
#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// Puts the `count` members on one side of the set first: a few steps of 2-means with fixed sizes.
void cut(const Matrix& centres, std::span<Index> members, Index count) {
  const Index columns = centres.columns();
  const Index size = std::ssize(members);
  const auto distance = cluster_kernels().squared_distance;
  const auto farthest_from = [&](const double* point) {
    std::pair<double, Index> farthest{0, members[0]};
    for (const Index member : members) {
      farthest = std::max(farthest, {distance(centres[member], point, columns), member});
    }
    return centres[farthest.second];
  };
  Matrix poles(2, columns);
  poles.set_row(0, farthest_from(centres[members[0]]));
  poles.set_row(1, farthest_from(poles[0]));

  std::vector<std::pair<double, Index>> sides(size);
  for (int steps_left = 2;; --steps_left) {
    for (Index i = 0; i < size; ++i) {
      const double* centre = centres[members[i]];
      const double side = distance(centre, poles[0], columns) - distance(centre, poles[1], columns);
      sides[i] = {std::isnan(side) ? 0 : side, members[i]};
    }
    std::ranges::nth_element(sides, sides.begin() + count);
    for (Index i = 0; i < size; ++i) members[i] = sides[i].second;
    if (steps_left == 0) return;
    poles = Matrix(2, columns);
    for (Index i = 0; i < size; ++i) {
      const double share = 1.0 / static_cast<double>(i < count ? count : size - count);
      double* pole = poles[i < count ? 0 : 1];
      const double* centre = centres[members[i]];
      for (Index column = 0; column < columns; ++column) pole[column] += share * centre[column];
    }
    check_interrupt();
  }
}

void arrange(const Matrix& centres, std::span<Index> members, Index group_size) {
  const Index groups = divide_up(std::ssize(members), group_size);
  if (groups == 1) return;
  const Index count = groups / 2 * group_size;
  cut(centres, members, count);
  arrange(centres, members.first(count), group_size);
  arrange(centres, members.subspan(count), group_size);
}

}  // namespace

Grouping Grouping::in_order(Index centres, int bits) {
  Grouping grouping{.bits = bits,
                    .centre_of = std::vector<Index>(centres),
                    .slot_of = std::vector<std::int32_t>(centres)};
  std::iota(grouping.centre_of.begin(), grouping.centre_of.end(), 0);
  std::iota(grouping.slot_of.begin(), grouping.slot_of.end(), 0);
  return grouping;
}

Grouping Grouping::by_position(const Matrix& centres, int bits) {
  Grouping grouping = in_order(centres.rows(), bits);
  arrange(centres, grouping.centre_of, Index{1} << bits);
  for (std::int32_t slot = 0; slot < centres.rows(); ++slot) {
    grouping.slot_of[grouping.centre_of[slot]] = slot;
  }
  return grouping;
}

}  // namespace mlopt
