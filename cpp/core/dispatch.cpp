#include "core/dispatch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>

namespace mlopt {
namespace {

constexpr std::array level_names{"baseline", "avx2", "avx512"};

// These are the features that core/simd.hpp enables for each level.
Level fastest_level() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512vnni");
    return wide ? Level::avx512 : Level::avx2;
  }
#endif
  return Level::baseline;
}

#ifdef MLOPT_ONLY_LEVEL
constexpr Level first_built = Level::MLOPT_ONLY_LEVEL;
constexpr Level last_built = first_built;
#else
constexpr Level first_built = Level::baseline;
constexpr Level last_built = Level::avx512;
#endif

Level default_level() noexcept { return std::clamp(fastest_level(), first_built, last_built); }

std::atomic<Level> chosen_level{default_level()};

}  // namespace

std::vector<std::string> available_levels() {
  const int end = static_cast<int>(std::min(fastest_level(), last_built)) + 1;
  return {level_names.begin() + std::min(static_cast<int>(first_built), end),
          level_names.begin() + end};
}

void set_level(const std::string& name) {
  const std::vector<std::string> names = available_levels();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    std::string message = "MLOPT_SIMD is '" + name + "', but this processor offers only:";
    for (const std::string& available : names) message += " " + available;
    throw std::invalid_argument(message);
  }
  chosen_level = static_cast<Level>(static_cast<int>(first_built) + (found - names.begin()));
}

Level current_level() { return chosen_level; }

std::string current_level_name() { return level_names[static_cast<int>(current_level())]; }

}  // namespace mlopt
