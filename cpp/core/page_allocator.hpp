// An allocator that hands large blocks straight back to the system.
#pragma once

#include <cstddef>

#include "core/errors.hpp"

namespace mlopt {

/// Faulting in small pages costs more than a pass over them.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Throws `OutOfMemory`.
void* allocate_block(std::size_t bytes);
void free_block(void* start, std::size_t bytes) noexcept;

/// For arrays that are often replaced by slightly larger ones. malloc would keep each freed block
/// as a hole that the next does not fit, and the holes can come to half of a fit's memory.
template <class Value>
struct PageAllocator {
  using value_type = Value;

  static Value* allocate(std::size_t count) {
    return static_cast<Value*>(allocate_block(count * sizeof(Value)));
  }

  static void deallocate(Value* values, std::size_t count) {
    free_block(values, count * sizeof(Value));
  }

  bool operator==(const PageAllocator&) const = default;
};

}  // namespace mlopt
