// Chooses, at run time, which compilation of the kernels to use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mlopt {

enum class Level : std::uint8_t { baseline, avx2, avx512 };

/// The names of the levels that were built and that this processor can run, slowest first.
std::vector<std::string> available_levels();

/// Throws if the name is not an available level. The default is the fastest.
void set_level(const std::string& name);

Level current_level();
std::string current_level_name();

}  // namespace mlopt

// Declares `declaration` in each level's namespace, and picks the current level's `name`.
#if defined(__x86_64__) && !defined(MLOPT_ONLY_LEVEL)
#define MLOPT_DECLARE_PER_LEVEL(declaration) \
  namespace baseline {                       \
  declaration;                               \
  }                                          \
  namespace avx2 {                           \
  declaration;                               \
  }                                          \
  namespace avx512 {                         \
  declaration;                               \
  }
#define MLOPT_DISPATCH(name)                       \
  (current_level() == Level::avx512 ? avx512::name \
   : current_level() == Level::avx2 ? avx2::name   \
                                    : baseline::name)
#else
#ifndef MLOPT_ONLY_LEVEL
#define MLOPT_ONLY_LEVEL baseline
#endif
#define MLOPT_DECLARE_PER_LEVEL(declaration) \
  namespace MLOPT_ONLY_LEVEL {               \
  declaration;                               \
  }
#define MLOPT_DISPATCH(name) MLOPT_ONLY_LEVEL::name
#endif
