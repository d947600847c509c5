// Register-tiled dot products of int16 vectors, which are stored as pairs in 32 bits.
//
// Both kernels take `lanes` rows, of which the first `used` matter, and write one vector for each
// centre with the rows across the lanes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/lanes.hpp"

MLOPT_KERNELS_BEGIN

/// For `Blocks` blocks of `lanes` centres, each stored with one vector for each pair of columns.
template <int Blocks>
[[gnu::noinline]] void multiply_interleaved(const std::int32_t* const* rows, Index used,
                                            const std::int32_t* centres, Index pairs,
                                            Floats* dots) {
  constexpr int at_once = std::min(lanes, lanes == 16 ? 8 : 8 / Blocks);
  for (int first = 0; first < lanes; first += at_once) {
    PairSums sums[at_once][Blocks] = {};
    const Index needed = first < used ? pairs : 0;
    for (Index pair = 0; pair < needed; ++pair) {
      Ints centre[Blocks];
      MLOPT_UNROLL
      for (int block = 0; block < Blocks; ++block) {
        centre[block] = load(centres + (((block * pairs) + pair) * lanes));
      }
      MLOPT_UNROLL
      for (int row = 0; row < at_once; ++row) {
        const Ints value = broadcast(rows[first + row][pair]);
        MLOPT_UNROLL
        for (int block = 0; block < Blocks; ++block) sums[row][block].add(value, centre[block]);
      }
    }
    MLOPT_UNROLL
    for (int row = 0; row < at_once; ++row) {
      MLOPT_UNROLL
      for (int block = 0; block < Blocks; ++block) {
        dots[(block * lanes) + first + row] = to_floats(sums[row][block].total());
      }
    }
  }
  MLOPT_UNROLL
  for (int block = 0; block < Blocks; ++block) transpose(dots + (block * lanes));
}

/// For up to four centres stored like the rows, with `pairs` a multiple of `lanes`. Each product
/// ends in a sum across lanes, which only long rows repay; in return a group can be this small.
template <int Centres>
[[gnu::noinline]] void multiply_lengthwise(const std::int32_t* const* rows, Index used,
                                           const std::int32_t* centres, Index pairs, Floats* dots) {
  constexpr int at_once = Centres > 2 ? 2 : 4;
  Ints folded[Centres][lanes / 2];
  for (int first = 0; first < lanes; first += at_once) {
    PairSums sums[at_once][Centres] = {};
    const Index needed = first < used ? pairs : 0;
    for (Index pair = 0; pair < needed; pair += lanes) {
      Ints values[at_once];
      MLOPT_UNROLL
      for (int row = 0; row < at_once; ++row) values[row] = load_once(rows[first + row] + pair);
      MLOPT_UNROLL
      for (int i = 0; i < Centres; ++i) {
        const Ints centre = load_once(centres + (i * pairs) + pair);
        MLOPT_UNROLL
        for (int row = 0; row < at_once; ++row) sums[row][i].add(values[row], centre);
      }
    }
    MLOPT_UNROLL
    for (int i = 0; i < Centres; ++i) {
      MLOPT_UNROLL
      for (int row = 0; row < at_once; row += 2) {
        folded[i][(first + row) / 2] = fold<1>(sums[row][i].total(), sums[row + 1][i].total());
      }
    }
  }
  MLOPT_UNROLL
  for (int i = 0; i < Centres; ++i) dots[i] = to_floats(sum_each<2>(folded[i]));
}

MLOPT_KERNELS_END
