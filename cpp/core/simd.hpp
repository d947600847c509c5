// Vectors for the level that this translation unit is compiled for. All intrinsics are here.
//
// Kernel code stands between MLOPT_KERNELS_BEGIN and MLOPT_KERNELS_END, after its includes. That
// puts it in the level's namespace and enables the level's instructions for it alone. A compiler
// flag would enable them in the standard library's templates too, and the linker could then pick
// such a copy for a processor that cannot run it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/table.hpp"

#if defined(MLOPT_LEVEL_AVX2) || defined(MLOPT_LEVEL_AVX512)
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "mlopt runs on x86-64 and 64-bit Arm."
#endif

#ifdef MLOPT_LEVEL_AVX512
#define MLOPT_LEVEL avx512
#define MLOPT_VECTOR __m512
#define MLOPT_FEATURES "avx2,fma,bmi,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni"
#elif defined(MLOPT_LEVEL_AVX2)
#define MLOPT_LEVEL avx2
#define MLOPT_VECTOR __m256
#define MLOPT_FEATURES "avx2,fma,bmi,popcnt"
#else
#define MLOPT_LEVEL baseline
#define MLOPT_VECTOR float[4]
#endif

#define MLOPT_PRAGMA_TEXT(text) _Pragma(#text)
#define MLOPT_PRAGMA(text) MLOPT_PRAGMA_TEXT(text)
#ifndef MLOPT_FEATURES
#define MLOPT_KERNELS_BEGIN namespace mlopt::MLOPT_LEVEL {
#define MLOPT_KERNELS_END }
#elif defined(__clang__)
#define MLOPT_KERNELS_BEGIN                                                                        \
  MLOPT_PRAGMA(clang attribute push(__attribute__((target(MLOPT_FEATURES))), apply_to = function)) \
  namespace mlopt::MLOPT_LEVEL {
#define MLOPT_KERNELS_END \
  }                       \
  MLOPT_PRAGMA(clang attribute pop)
#else
#define MLOPT_KERNELS_BEGIN               \
  MLOPT_PRAGMA(GCC push_options)          \
  MLOPT_PRAGMA(GCC target MLOPT_FEATURES) \
  namespace mlopt::MLOPT_LEVEL {
#define MLOPT_KERNELS_END \
  }                       \
  MLOPT_PRAGMA(GCC pop_options)
#endif

#define MLOPT_INLINE [[gnu::always_inline]] inline
#define MLOPT_INLINE_LAMBDA __attribute__((always_inline))
#define MLOPT_UNROLL MLOPT_PRAGMA(GCC unroll 16)

MLOPT_KERNELS_BEGIN

template <class Value, int Count>
struct VectorType {
  using Type [[gnu::vector_size(Count * sizeof(Value))]] = Value;
};

template <class Value>
constexpr int lanes_of = static_cast<int>(sizeof(MLOPT_VECTOR) / sizeof(Value));

template <class Value, int Count = lanes_of<Value>>
using Vector = typename VectorType<Value, Count>::Type;

constexpr int lanes = lanes_of<float>;
#if defined(MLOPT_LEVEL_AVX512) || defined(__aarch64__)
constexpr int vector_registers = 32;
#else
constexpr int vector_registers = 16;
#endif
using Floats = Vector<float>;
using Doubles = Vector<double>;
using Ints = Vector<std::int32_t>;
using Words = Vector<std::uint32_t>;

/// One bit for each lane, lowest lane first.
using LaneBits = std::uint32_t;

/// A value at any address, in storage of any type. GCC splits a `memcpy` of a vector into halves.
template <class AnyVector>
struct Unaligned {
  using Type [[gnu::aligned(1), gnu::may_alias]] = AnyVector;
};

template <class Value, int Count = lanes_of<Value>>
MLOPT_INLINE Vector<Value, Count> load(const Value* source) {
  return *reinterpret_cast<const typename Unaligned<Vector<Value, Count>>::Type*>(source);
}

/// A load that stays in a register. GCC would otherwise repeat it as an operand of each use.
template <class Value>
MLOPT_INLINE Vector<Value> load_once(const Value* source) {
  Vector<Value> vector = load(source);
#ifdef __x86_64__
  asm("" : "+v"(vector));
#endif
  return vector;
}

template <class Value, class AnyVector>
MLOPT_INLINE void store(Value* target, AnyVector vector) {
  *reinterpret_cast<typename Unaligned<AnyVector>::Type*>(target) = vector;
}

template <class Value>
MLOPT_INLINE Vector<Value> broadcast(Value value) {
  return value - Vector<Value>{};
}

template <class To, class From>
MLOPT_INLINE To same_bits(From vector) {
  return reinterpret_cast<To>(vector);
}

template <class AnyVector>
MLOPT_INLINE AnyVector min(AnyVector left, AnyVector right) {
  return left < right ? left : right;
}

template <class AnyVector>
MLOPT_INLINE AnyVector max(AnyVector left, AnyVector right) {
  return left > right ? left : right;
}

MLOPT_INLINE Floats abs(Floats values) {
  return same_bits<Floats>(same_bits<Ints>(values) & 0x7fffffff);
}

/// Up to 7% above the square root, from halving the exponent, and never below it.
MLOPT_INLINE Floats root_or_more(Floats values) {
  return same_bits<Floats>((same_bits<Ints>(values) >> 1) + 0x1fc00001);
}

MLOPT_INLINE Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }

template <class Value, class Position, std::size_t... Lane>
MLOPT_INLINE Vector<Value> gather(const Value* values, const Position* positions,
                                  std::index_sequence<Lane...> /*all*/) {
  return Vector<Value>{values[positions[Lane]]...};
}

/// Scalar loads: gather instructions are no faster on most processors.
template <class Value, class Position>
MLOPT_INLINE Vector<Value> gather(const Value* values, const Position* positions) {
  return gather(values, positions, std::make_index_sequence<lanes_of<Value>>{});
}

template <class Value, int Count>
MLOPT_INLINE Value sum_of(Vector<Value, Count> vector) {
  if constexpr (Count == 2) {
    return vector[0] + vector[1];
  } else {
    Vector<Value, Count / 2> halves[2];
    std::memcpy(&halves, &vector, sizeof(vector));
    return sum_of<Value, Count / 2>(halves[0] + halves[1]);
  }
}

MLOPT_INLINE float sum(Floats vector) { return sum_of<float, lanes>(vector); }
MLOPT_INLINE double sum(Doubles vector) { return sum_of<double, lanes_of<double>>(vector); }

// What the vector extensions cannot express, or compile badly.
//
// lane_bits      the lanes where a comparison holds
// round_to_ints  to nearest
// fused          a * b + c with one rounding
// widen          as many floats as a vector has doubles
// permute        the lanes of one vector at the given positions
// store_shorts   lanes that fit in int16
// PairSums       adds, per lane, the dot product of two pairs of int16
#ifdef MLOPT_LEVEL_AVX512

MLOPT_INLINE LaneBits lane_bits(Ints mask) {
  return _mm512_movepi32_mask(same_bits<__m512i>(mask));
}
MLOPT_INLINE Floats sqrt(Floats values) { return _mm512_maskz_sqrt_ps(0xffff, values); }
MLOPT_INLINE Doubles sqrt(Doubles values) { return _mm512_maskz_sqrt_pd(0xff, values); }
MLOPT_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
MLOPT_INLINE Ints round_to_ints(Floats values) {
  return same_bits<Ints>(_mm512_maskz_cvtps_epi32(0xffff, values));
}
MLOPT_INLINE Doubles widen(const float* source) {
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(source));
}
MLOPT_INLINE Floats permute(Floats values, Ints positions) {
  return _mm512_maskz_permutexvar_ps(0xffff, same_bits<__m512i>(positions), values);
}
MLOPT_INLINE void store_shorts(void* target, Ints values) {
  store(target, __builtin_convertvector(values, Vector<std::int16_t, lanes>));
}
struct PairSums {
  Ints sums;
  MLOPT_INLINE void add(Ints left, Ints right) {
    sums = same_bits<Ints>(_mm512_dpwssd_epi32(same_bits<__m512i>(sums), same_bits<__m512i>(left),
                                               same_bits<__m512i>(right)));
  }
  [[nodiscard]] MLOPT_INLINE Ints total() const { return sums; }
};

#elif defined(MLOPT_LEVEL_AVX2)

MLOPT_INLINE LaneBits lane_bits(Ints mask) { return _mm256_movemask_ps(same_bits<__m256>(mask)); }
MLOPT_INLINE Floats sqrt(Floats values) { return _mm256_sqrt_ps(values); }
MLOPT_INLINE Doubles sqrt(Doubles values) { return _mm256_sqrt_pd(values); }
MLOPT_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
MLOPT_INLINE Ints round_to_ints(Floats values) {
  return same_bits<Ints>(_mm256_cvtps_epi32(values));
}
MLOPT_INLINE Doubles widen(const float* source) { return _mm256_cvtps_pd(_mm_loadu_ps(source)); }
MLOPT_INLINE Floats permute(Floats values, Ints positions) {
  return _mm256_permutevar8x32_ps(values, same_bits<__m256i>(positions));
}
MLOPT_INLINE void store_shorts(void* target, Ints values) {
  const auto whole = same_bits<__m256i>(values);
  store(target, _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
}
struct PairSums {
  Ints sums;
  MLOPT_INLINE void add(Ints left, Ints right) {
    const __m256i products = _mm256_madd_epi16(same_bits<__m256i>(left), same_bits<__m256i>(right));
    sums += same_bits<Ints>(products);
  }
  [[nodiscard]] MLOPT_INLINE Ints total() const { return sums; }
};

#elif defined(__x86_64__)

MLOPT_INLINE LaneBits lane_bits(Ints mask) { return _mm_movemask_ps(same_bits<__m128>(mask)); }
MLOPT_INLINE Floats sqrt(Floats values) { return _mm_sqrt_ps(values); }
#define MLOPT_FUSING_IS_SLOW
MLOPT_INLINE Doubles sqrt(Doubles values) { return _mm_sqrt_pd(values); }
MLOPT_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) {
  return Doubles{__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1])};
}
MLOPT_INLINE Ints round_to_ints(Floats values) { return same_bits<Ints>(_mm_cvtps_epi32(values)); }
MLOPT_INLINE Doubles widen(const float* source) { return Doubles{source[0], source[1]}; }
MLOPT_INLINE Floats permute(Floats values, Ints positions) {
  return Floats{values[positions[0]], values[positions[1]], values[positions[2]],
                values[positions[3]]};
}
MLOPT_INLINE void store_shorts(void* target, Ints values) {
  _mm_storeu_si64(target, _mm_packs_epi32(same_bits<__m128i>(values), same_bits<__m128i>(values)));
}
struct PairSums {
  Ints sums;
  MLOPT_INLINE void add(Ints left, Ints right) {
    sums += same_bits<Ints>(_mm_madd_epi16(same_bits<__m128i>(left), same_bits<__m128i>(right)));
  }
  [[nodiscard]] MLOPT_INLINE Ints total() const { return sums; }
};

#else

MLOPT_INLINE LaneBits lane_bits(Ints mask) { return vaddvq_s32(mask & Ints{1, 2, 4, 8}); }
MLOPT_INLINE Floats sqrt(Floats values) { return vsqrtq_f32(values); }
MLOPT_INLINE Doubles sqrt(Doubles values) { return vsqrtq_f64(values); }
MLOPT_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
MLOPT_INLINE Ints round_to_ints(Floats values) { return vcvtnq_s32_f32(values); }
MLOPT_INLINE Doubles widen(const float* source) { return vcvt_f64_f32(vld1_f32(source)); }
MLOPT_INLINE Floats permute(Floats values, Ints positions) {
  const auto bytes = same_bits<uint8x16_t>((positions * 0x04040404) + 0x03020100);
  return same_bits<Floats>(vqtbl1q_u8(same_bits<uint8x16_t>(values), bytes));
}
MLOPT_INLINE void store_shorts(void* target, Ints values) { store(target, vmovn_s32(values)); }
struct PairSums {
  Ints low, high;
  MLOPT_INLINE void add(Ints left, Ints right) {
    const int16x8_t first = vreinterpretq_s16_s32(left);
    const int16x8_t second = vreinterpretq_s16_s32(right);
    low = vmlal_s16(low, vget_low_s16(first), vget_low_s16(second));
    high = vmlal_high_s16(high, first, second);
  }
  [[nodiscard]] MLOPT_INLINE Ints total() const { return vpaddq_s32(low, high); }
};

#endif

MLOPT_INLINE Doubles widen(const double* source) { return load(source); }

/// The quickest a * b + c, for sources that are compiled without contraction.
MLOPT_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
#ifdef MLOPT_FUSING_IS_SLOW
  return (a * b) + c;
#else
  return fused(a, b, c);
#endif
}

MLOPT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return (a * b) + c; }

MLOPT_KERNELS_END
