#include "core/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "core/errors.hpp"
#include "core/page_allocator.hpp"

namespace mlopt {
namespace {

constexpr Index huge_page = Index{2} << 20;

}  // namespace

void Bytes::Free::operator()(void* start) const { std::free(start); }

void Bytes::replace(Index size) {
  const Index alignment = size >= huge_page ? huge_page : 64;
  size_ = 0;
  start_.reset();
  start_.reset(std::aligned_alloc(alignment, round_up(size, alignment)));
  if (!start_) throw OutOfMemory(size);
  if (alignment == huge_page) prefer_huge_pages(start(), round_up(size, alignment));
  size_ = size;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the contents.
void Bytes::return_pages() {
  if (size_ >= huge_page) madvise(start(), round_up(size_, huge_page), MADV_DONTNEED);
}

}  // namespace mlopt
