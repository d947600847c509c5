// Faults that only a pass over the data can find. They reach Python as ValueError and MemoryError.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "core/table.hpp"

namespace mlopt {

[[noreturn]] void reject_non_finite(char name, double value, Index row, Index column);
[[noreturn]] void reject_indices(char name);
[[noreturn]] void reject_overflow();
[[noreturn]] void reject_underflow();

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(Index bytes)
      : message_("Unable to allocate " + std::to_string(bytes >> 20) + " MiB of working memory.") {}

  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it copies without throwing.
};

}  // namespace mlopt
