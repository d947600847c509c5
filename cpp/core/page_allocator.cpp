#include "core/page_allocator.hpp"

#include <sys/mman.h>

#include <new>

#include "core/errors.hpp"

namespace mlopt {
namespace {

/// Aligned blocks load faster, and take longer to allocate.
constexpr std::align_val_t block_alignment{64};
constexpr std::size_t least_aligned_bytes = 4096;
constexpr std::size_t least_mapped_bytes = std::size_t{4} << 20;

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

void* allocate_block(std::size_t bytes) {
  if (bytes < least_aligned_bytes) return ::operator new(bytes);
  if (bytes < least_mapped_bytes) return ::operator new(bytes, block_alignment);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw OutOfMemory(static_cast<Index>(bytes));
  prefer_huge_pages(start, bytes);
  return start;
}

void free_block(void* start, std::size_t bytes) noexcept {
  if (bytes < least_aligned_bytes) {
    ::operator delete(start);
  } else if (bytes < least_mapped_bytes) {
    ::operator delete(start, block_alignment);
  } else {
    munmap(start, bytes);
  }
}

}  // namespace mlopt
