// Large uninitialised storage, such as per-row state.
#pragma once

#include <memory>

#include "core/errors.hpp"
#include "core/table.hpp"

namespace mlopt {

/// Aligned to a cache line. Large blocks ask for huge pages.
class Bytes {
 public:
  /// Makes room for `size` bytes. Growing discards the contents.
  void reserve(Index size) {
    if (size > size_) replace(size);
  }

  /// Discards the contents. malloc keeps freed blocks of tens of megabytes resident otherwise.
  void return_pages();

  [[nodiscard]] void* start() const { return start_.get(); }

 private:
  struct Free {
    void operator()(void* start) const;
  };

  void replace(Index size);

  std::unique_ptr<void, Free> start_;
  Index size_ = 0;
};

/// `Bytes`, counted in values.
template <class Value>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index count) { reserve(count); }

  void reserve(Index count) { bytes_.reserve(count * static_cast<Index>(sizeof(Value))); }
  void return_pages() { bytes_.return_pages(); }

  [[nodiscard]] Value* data() const { return static_cast<Value*>(bytes_.start()); }
  Value& operator[](Index position) const { return data()[position]; }

 private:
  Bytes bytes_;
};

}  // namespace mlopt
