#include "core/decoding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

namespace mlopt {
namespace {

struct Half {
  std::uint16_t bits;

  /// The bits, moved into a float32, are the value over 2^112.
  explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t special = magnitude >= 0x7c00U ? 0x7f800000U : 0;
    return std::bit_cast<float>(((bits & 0x8000U) << 16U) | (magnitude << 13U) | special) *
           0x1p112F;
  }
};

template <class Stored, bool Swapped>
void decode(const char* source, Index step, Index count, void* target) {
  using Value =
      std::conditional_t<sizeof(Stored) <= 2 || std::is_same_v<Stored, float>, float, double>;
  const auto convert = [=](auto stride) {
    for (Index i = 0; i < count; ++i) {
      std::array<char, sizeof(Stored)> bytes{};
      std::memcpy(bytes.data(), source + (i * stride), sizeof(Stored));
      if constexpr (Swapped) std::ranges::reverse(bytes);
      static_cast<Value*>(target)[i] = static_cast<Value>(std::bit_cast<Stored>(bytes));
    }
  };
  // A constant step lets the loop be vectorised.
  using Adjacent = std::integral_constant<Index, sizeof(Stored)>;
  step == Adjacent::value ? convert(Adjacent{}) : convert(step);
}

/// Among types of 1, 2, 4 and 8 bytes.
template <class... Stored>
auto by_size(StoredType type) {
  const std::array native{decode<Stored, false>...};
  const std::array swapped{decode<Stored, true>...};
  return (type.swapped ? swapped : native)[std::countr_zero(static_cast<unsigned>(type.size))];
}

}  // namespace

decltype(Encoding::decode) decoder_for(StoredType type) {
  if (type.kind == 'f') return by_size<Half, Half, float, double>(type);
  if (type.kind == 'i') return by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(type);
  return by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type);
}

}  // namespace mlopt
