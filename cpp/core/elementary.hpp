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

/// Interpolates 2^x at Chebyshev's points from -1/2 to 1/2, and at 0.
template <class Value>
constexpr auto power_series() {
  // NOLINTBEGIN(modernize-use-std-numbers): the second factor is only near log 2.
  if constexpr (sizeof(Value) == 4) {
    return std::array{0x1.000000p+0F, 0x1.62e430p-1F, 0x1.ebfa4cp-3F,
                      0x1.c6afeep-5F, 0x1.3cbf60p-7F, 0x1.5ec866p-10F};
  } else {
    return std::array{0x1.0000000000000p+0,  0x1.62e42fefa39f7p-1,  0x1.ebfbdff82c590p-3,
                      0x1.c6b08d7044119p-5,  0x1.3b2ab6fba385fp-7,  0x1.5d87fe908f88ap-10,
                      0x1.430913037846dp-13, 0x1.ffcb767898606p-17, 0x1.62bfe46114b2dp-20,
                      0x1.b6571de2f2cd0p-24, 0x1.e5e9f54e08927p-28};
  }
  // NOLINTEND(modernize-use-std-numbers)
}

/// Replaces each x, which is at most about 0, by 2^x. Results that could make a later product
/// subnormal are 0. Several vectors go step by step together, to hide each step's latency.
template <class AnyVector, int Count>
MLOPT_INLINE void raise_two_to(AnyVector (&x)[Count]) {
  using Value = ValueOf<AnyVector>;
  constexpr bool single = sizeof(Value) == 4;
  using Bits = Vector<std::conditional_t<single, std::uint32_t, std::uint64_t>>;
  constexpr int fraction_bits = std::numeric_limits<Value>::digits - 1;
  constexpr Value least = single ? -58 : -720;
  constexpr Value rounder = single ? 0x1.8p23 : 0x1.8p52;
  constexpr auto factors = power_series<Value>();

  AnyVector rests[Count];
  AnyVector series[Count];
  MLOPT_UNROLL
  for (int i = 0; i < Count; ++i) {
    rests[i] = x[i] - ((x[i] + rounder) - rounder);
    series[i] = broadcast(factors.back());
  }
  MLOPT_UNROLL
  for (int term = std::ssize(factors) - 2; term >= 0; --term) {
    MLOPT_UNROLL
    for (int i = 0; i < Count; ++i) series[i] = (series[i] * rests[i]) + factors[term];
  }
  MLOPT_UNROLL
  for (int i = 0; i < Count; ++i) {
    const Bits scaled =
        same_bits<Bits>(series[i]) + (same_bits<Bits>(x[i] + rounder) << fraction_bits);
    x[i] = x[i] < least ? AnyVector{} : same_bits<AnyVector>(scaled);
  }
}

template <class AnyVector>
MLOPT_INLINE AnyVector exp_of_negative(AnyVector x) {
  AnyVector powers[] = {x * std::numbers::log2e_v<ValueOf<AnyVector>>};
  raise_two_to(powers);
  return powers[0];
}

/// The same in place, on an array that runs on to a whole number of four vectors.
[[gnu::noinline]] inline void exp_of_negatives(double* values, Index count) {
  constexpr Index width = lanes_of<double>;
  for (double* group = values; group < values + count; group += 4 * width) {
    Doubles powers[4];
    MLOPT_UNROLL
    for (Index i = 0; i < 4; ++i) powers[i] = load(group + (i * width)) * std::numbers::log2e;
    raise_two_to(powers);
    MLOPT_UNROLL
    for (Index i = 0; i < 4; ++i) store(group + (i * width), powers[i]);
  }
}

/// log(1 + x) for x from 0 to 1.
template <class AnyVector>
MLOPT_INLINE AnyVector log_one_plus(AnyVector x) {
  using Value = ValueOf<AnyVector>;
  const AnyVector ratio = x / (x + 2);
  const AnyVector square =
      max(ratio * ratio, broadcast(Value{sizeof(Value) == 4 ? 1e-8F : 1e-20F}));
  constexpr int terms = sizeof(Value) == 4 ? 8 : 16;
  // Estrin's scheme, whose steps wait for each other far less than Horner's.
  AnyVector parts[terms];
  MLOPT_UNROLL
  for (int i = 0; i < terms; ++i) parts[i] = broadcast(Value{2} / static_cast<Value>((2 * i) + 1));
  AnyVector power = square;
  MLOPT_UNROLL
  for (int step = 1; step < terms; step *= 2) {
    MLOPT_UNROLL
    for (int i = 0; i < terms; i += 2 * step) parts[i] += parts[i + step] * power;
    power *= power;
  }
  return ratio * parts[0];
}

/// The same for any finite x that is not negative.
MLOPT_INLINE Doubles log_one_plus_any(Doubles x) {
  using Bits = Vector<std::uint64_t>;
  const auto bits = same_bits<Bits>(x + 1);
  // A whole number in the low bits of 2^52 is read as a double by subtracting that.
  const Doubles exponent = same_bits<Doubles>((bits >> 52) | 0x4330000000000000U) - (0x1p52 + 1023);
  const Doubles fraction = same_bits<Doubles>((bits & 0xfffffffffffffU) | 0x3ff0000000000000U) - 1;
  return (exponent * std::numbers::ln2) + log_one_plus(exponent > 0 ? fraction : x);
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
