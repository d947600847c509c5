// Reads integers, float16, and floats that are unaligned or in the other byte order.
#pragma once

#include "core/table.hpp"

namespace mlopt {

/// A type as NumPy describes it.
struct StoredType {
  char kind = 'f';
  Index size = 8;
  bool swapped = false;

  /// Whether float32 holds every value.
  [[nodiscard]] bool fits_single_precision() const { return size <= (kind == 'f' ? 4 : 2); }
};

/// For booleans, integers and floats of up to 8 bytes. It writes float32 where that fits.
decltype(Encoding::decode) decoder_for(StoredType type);

}  // namespace mlopt
