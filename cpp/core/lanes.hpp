// Moving data between lanes: transposition, and lists of the lanes that pass a test.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/simd.hpp"

MLOPT_KERNELS_BEGIN

/// The first `count` lanes, or all of them.
MLOPT_INLINE LaneBits first_lanes(Index count) {
  return (1U << (count < lanes ? count : lanes)) - 1;
}

/// Removes the lowest lane from `bits`, and returns it.
MLOPT_INLINE int pop_lane(LaneBits& bits) {
  const int lane = __builtin_ctz(bits);
  bits &= bits - 1;
  return lane;
}

MLOPT_INLINE Ints lane_numbers() {
  static constexpr std::array<std::int32_t, 16> numbers{0, 1, 2,  3,  4,  5,  6,  7,
                                                        8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers.data());
}

/// Looks up `lanes` positions at a time. A table of up to two vectors stays in registers.
class Lookup {
 public:
  explicit Lookup(const std::vector<float>& table)
      : table_(table.data()), small_(std::ssize(table) <= 2 * lanes) {
    float padded[2 * lanes] = {};
    if (small_) std::ranges::copy(table, padded);
    low_ = load(padded);
    high_ = load(padded + lanes);
  }

  MLOPT_INLINE Floats operator()(const std::int32_t* positions) const {
    if (!small_) return gather(table_, positions);
    const Ints within = load(positions) & (lanes - 1);
    return load(positions) < lanes ? permute(low_, within) : permute(high_, within);
  }

 private:
  Floats low_;
  Floats high_;
  const float* table_;
  bool small_;
};

/// For each byte, the positions of its set bits, and how many there are.
struct SetBits {
  std::uint16_t positions[256][8];
  std::uint8_t counts[256];
};

inline constexpr SetBits set_bits = [] {
  SetBits table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (std::uint16_t bit = 0; bit < 8; ++bit) {
      if (((byte >> bit) & 1U) != 0) table.positions[byte][table.counts[byte]++] = bit;
    }
  }
  return table;
}();

/// Writes `first + lane` at `end` for each lane in `bits`, without branching, and returns the new
/// end. It may write eight entries past that.
MLOPT_INLINE std::uint16_t* append_lanes(std::uint16_t* end, Index first, LaneBits bits) {
  MLOPT_UNROLL
  for (int shift = 0; shift < lanes; shift += 8) {
    const LaneBits byte = (bits >> shift) & 0xffU;
    store(end, load<std::uint16_t, 8>(set_bits.positions[byte]) +
                   static_cast<std::uint16_t>(first + shift));
    end += set_bits.counts[byte];
  }
  return end;
}

/// Where a lane of `exchange` comes from, counting through both inputs. Steps 1 and 2 stay within
/// 128 bits, in the patterns of the unpack instructions; larger steps move whole 128-bit parts.
constexpr int exchange_source(int lane, int step, bool high) {
  if (step >= 4)
    return (lane & step) != 0 ? lanes + lane - (high ? 0 : step) : lane + (high ? step : 0);
  const int within = step == 1 ? (lane & 3) / 2 : lane & 1;
  return (lane & ~3) + within + (high ? 2 : 0) + ((lane & step) != 0 ? lanes : 0);
}

template <int Step, bool High, std::size_t... Lane>
MLOPT_INLINE Floats exchange(Floats left, Floats right, std::index_sequence<Lane...> /*all*/) {
#ifdef __clang__
  return __builtin_shufflevector(left, right, exchange_source(Lane, Step, High)...);
#else
  return __builtin_shuffle(left, right, Ints{exchange_source(Lane, Step, High)...});
#endif
}

template <int Step>
MLOPT_INLINE void exchange_pairs(Floats* square) {
  MLOPT_UNROLL
  for (int row = 0; row < lanes; ++row) {
    if ((row & Step) != 0) continue;
    const Floats left = square[row];
    const Floats right = square[row + Step];
    square[row] = exchange<Step, false>(left, right, std::make_index_sequence<lanes>{});
    square[row + Step] = exchange<Step, true>(left, right, std::make_index_sequence<lanes>{});
  }
  if constexpr (2 * Step < lanes) exchange_pairs<2 * Step>(square);
}

/// Transposes `lanes` vectors in place.
MLOPT_INLINE void transpose(Floats* square) {
  exchange_pairs<1>(square);
  MLOPT_UNROLL
  for (int row = 0; row < lanes; row += 4) {  // The unpack patterns swap the middle two of four.
    const Floats second = square[row + 1];
    square[row + 1] = square[row + 2];
    square[row + 2] = second;
  }
}

/// Transposes `lanes / 2` vectors in place. A double is a pair of float lanes.
template <int Step = 2>
MLOPT_INLINE void transpose(Doubles* square) {
  constexpr std::make_index_sequence<lanes> all;
  MLOPT_UNROLL
  for (int row = 0; row < lanes / 2; ++row) {
    if ((row & (Step / 2)) != 0) continue;
    const auto left = same_bits<Floats>(square[row]);
    const auto right = same_bits<Floats>(square[row + (Step / 2)]);
    square[row] = same_bits<Doubles>(exchange<Step, false>(left, right, all));
    square[row + (Step / 2)] = same_bits<Doubles>(exchange<Step, true>(left, right, all));
  }
  if constexpr (2 * Step < lanes) transpose<2 * Step>(square);
}

template <std::size_t... Lane>
MLOPT_INLINE Floats join(Vector<float, lanes / 2> first, Vector<float, lanes / 2> second,
                         std::index_sequence<Lane...> /*half*/) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(first, second, Lane..., (Lane + (lanes / 2))...);
#else
  return Floats{first[Lane]..., second[Lane]...};
#endif
}

/// Two vectors of doubles as one of floats.
MLOPT_INLINE Floats narrow(Doubles first, Doubles second) {
  using Half = Vector<float, lanes / 2>;
  return join(__builtin_convertvector(first, Half), __builtin_convertvector(second, Half),
              std::make_index_sequence<lanes / 2>{});
}

/// One step of `sum_each`: halves the partial sums of two vectors, and holds both in one.
template <int Step, class AnyVector>
MLOPT_INLINE AnyVector fold(AnyVector left, AnyVector right) {
  constexpr std::make_index_sequence<lanes> all;
  const auto first = same_bits<Floats>(left);
  const auto second = same_bits<Floats>(right);
  return same_bits<AnyVector>(exchange<Step, false>(first, second, all)) +
         same_bits<AnyVector>(exchange<Step, true>(first, second, all));
}

/// Lane i of the result is the sum of vector i, of `lanes` vectors, which it overwrites. A `Step`
/// of 2 takes half as many, already folded in pairs.
template <int Step = 1, class AnyVector>
MLOPT_INLINE AnyVector sum_each(AnyVector* vectors) {
  if constexpr (Step == lanes) {
    return vectors[0];
  } else {
    MLOPT_UNROLL
    for (Index i = 0; i < lanes / (2 * Step); ++i)
      vectors[i] = fold<Step>(vectors[2 * i], vectors[(2 * i) + 1]);
    return sum_each<2 * Step>(vectors);
  }
}

MLOPT_KERNELS_END
