// An allocator that hands large blocks straight back to the system.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>

#include "core/errors.hpp"

namespace mlopt {

/// Faulting in small pages costs more than a pass over them.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

/// For arrays that are often replaced by slightly larger ones. malloc would keep each freed block
/// as a hole that the next does not fit, and the holes can come to half of a fit's memory.
template <class Value>
struct PageAllocator {
  using value_type = Value;

  static Value* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(Value);
    if (count < least_count) {
      return count < least_aligned ? std::allocator<Value>{}.allocate(count)
                                   : static_cast<Value*>(::operator new(bytes, cache_line));
    }
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw OutOfMemory(static_cast<Index>(bytes));
    prefer_huge_pages(start, bytes);
    return static_cast<Value*>(start);
  }

  static void deallocate(Value* values, std::size_t count) {
    if (count < least_aligned) {
      std::allocator<Value>{}.deallocate(values, count);
    } else if (count < least_count) {
      ::operator delete(values, cache_line);
    } else {
      munmap(values, count * sizeof(Value));
    }
  }

  bool operator==(const PageAllocator&) const = default;

 private:
  /// Aligned blocks load faster, and take longer to allocate.
  static constexpr std::align_val_t cache_line{64};
  static constexpr std::size_t least_aligned = 4096 / sizeof(Value);
  static constexpr std::size_t least_count = (std::size_t{4} << 20) / sizeof(Value);
};

}  // namespace mlopt
