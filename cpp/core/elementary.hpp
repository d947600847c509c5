// The exponential and its relatives on vectors, to a few roundings of their type.
#pragma once

#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "core/simd.hpp"

MLOPT_KERNELS_BEGIN

template <class AnyVector>
using ValueOf = std::remove_cvref_t<decltype(std::declval<AnyVector>()[0])>;

template <class AnyVector>
MLOPT_INLINE AnyVector magnitude(AnyVector values) {
  return max(values, -values);
}

/// e^x for x <= 0. Results that could make a later product subnormal are 0.
template <class AnyVector>
MLOPT_INLINE AnyVector exp_of_negative(AnyVector x) {
  using Value = ValueOf<AnyVector>;
  constexpr bool single = sizeof(Value) == 4;
  using Bits = Vector<std::conditional_t<single, std::uint32_t, std::uint64_t>>;
  constexpr int fraction_bits = std::numeric_limits<Value>::digits - 1;
  constexpr Value least = single ? -40 : -500;
  constexpr Value rounder = single ? 0x1.8p23 : 0x1.8p52;
  constexpr Value log_high = 0x1.62e4p-1;  // Short enough for its multiples to be exact.
  constexpr auto log_low = static_cast<Value>(1.4286068203094172321e-6);

  const AnyVector shifted = (x * std::numbers::log2e_v<Value>)+rounder;
  const AnyVector twos = shifted - rounder;
  const AnyVector rest = (x - (twos * log_high)) - (twos * log_low);
  constexpr int terms = single ? 6 : 12;
  constexpr auto factors = [] {
    std::array<Value, terms + 1> inverses{1};
    for (int i = 1; i <= terms; ++i) inverses[i] = inverses[i - 1] / static_cast<Value>(i);
    return inverses;
  }();
  AnyVector series = broadcast(factors[terms]);
  MLOPT_UNROLL
  for (int i = terms - 1; i >= 0; --i) series = (series * rest) + factors[i];
  const Bits scaled = same_bits<Bits>(series) + (same_bits<Bits>(shifted) << fraction_bits);
  return x < least ? AnyVector{} : same_bits<AnyVector>(scaled);
}

/// log(1 + x) for x from 0 to 1.
template <class AnyVector>
MLOPT_INLINE AnyVector log_one_plus(AnyVector x) {
  using Value = ValueOf<AnyVector>;
  const AnyVector ratio = x / (x + 2);
  const AnyVector square = max(ratio * ratio, broadcast(Value{1e-20F}));
  constexpr int terms = sizeof(Value) == 4 ? 7 : 16;
  AnyVector series{};
  MLOPT_UNROLL
  for (int i = terms - 1; i >= 0; --i)
    series = (series * square) + (Value{2} / static_cast<Value>((2 * i) + 1));
  return ratio * series;
}

/// The logistic function's parts, none of which overflows.
template <class AnyVector>
struct Logistic {
  AnyVector x;
  AnyVector small = exp_of_negative(-magnitude(x));
  AnyVector large_share = 1 / (small + 1);

  /// 1 / (1 + e^-x).
  [[nodiscard]] MLOPT_INLINE AnyVector value() const {
    return x < 0 ? small * large_share : large_share;
  }
  [[nodiscard]] MLOPT_INLINE AnyVector slope() const { return small * large_share * large_share; }
  /// log(1 + e^x).
  [[nodiscard]] MLOPT_INLINE AnyVector integral() const {
    return max(x, AnyVector{}) + log_one_plus(small);
  }
};

MLOPT_KERNELS_END
