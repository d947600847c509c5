// Large uninitialised storage, such as per-row state.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <memory>

#include "core/errors.hpp"
#include "core/page_allocator.hpp"
#include "core/table.hpp"

namespace mlopt {

/// Aligned to a cache line. Large buffers ask for huge pages.
template <class Value>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index count) { reserve(count); }

  /// Makes room for `count` values. Growing discards the contents.
  void reserve(Index count) {
    if (count <= capacity_) return;
    const Index bytes = count * static_cast<Index>(sizeof(Value));
    const Index alignment = bytes >= huge_page ? huge_page : 64;
    capacity_ = 0;
    values_.reset();
    values_.reset(static_cast<Value*>(std::aligned_alloc(alignment, round_up(bytes, alignment))));
    if (!values_) throw OutOfMemory(bytes);
    if (alignment == huge_page) prefer_huge_pages(values_.get(), round_up(bytes, alignment));
    capacity_ = count;
  }

  /// Discards the contents. malloc keeps freed blocks of tens of megabytes resident otherwise.
  void return_pages() {
    const Index bytes = capacity_ * static_cast<Index>(sizeof(Value));
    if (bytes >= huge_page) madvise(values_.get(), round_up(bytes, huge_page), MADV_DONTNEED);
  }

  [[nodiscard]] Value* data() const { return values_.get(); }
  Value& operator[](Index position) const { return values_.get()[position]; }

 private:
  static constexpr Index huge_page = Index{2} << 20;

  struct Free {
    void operator()(Value* values) const { std::free(values); }
  };

  std::unique_ptr<Value, Free> values_;
  Index capacity_ = 0;
};

}  // namespace mlopt
