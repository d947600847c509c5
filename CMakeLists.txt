cmake_minimum_required(VERSION 4.5)
project(mlopt LANGUAGES CXX)

option(MLOPT_WERROR "Turn compiler warnings on, as errors" OFF)
set(MLOPT_ONLY_LEVEL "" CACHE STRING
  "For development: the one level to build (baseline, avx2 or avx512). The processor must have it")
# Parsing headers and compiling the same templates again would take most of the build's time. So the
# sources of each library below are compiled as one, and their local names must not clash.
option(CMAKE_UNITY_BUILD "Compile each group of sources as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "mlopt's kernels use vector extensions: build with GCC or Clang.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include_directories(cpp)
add_compile_options(-ffp-contract=fast -fno-math-errno)
if(MLOPT_WERROR)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
endif()

# The hot loops are inlined and mostly vectorised in the source, so little of -O3 repays its compile
# time. For GCC, these are the parts that do.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_compile_options(-O2)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-fvect-cost-model=dynamic --param=vect-epilogues-nomask=0)
    set(loop_options -fpeel-loops -funswitch-loops)
    # These parts of -O2 cost compile time and gain nothing that the benchmarks can measure.
    add_compile_options(
      -fno-inline-functions -fno-partial-inlining -fno-ipa-icf -fno-ipa-vrp -fno-ipa-bit-cp
      -fno-tree-vrp -fno-tree-bit-ccp -fno-thread-jumps -fno-tree-tail-merge -fno-code-hoisting
      -fno-optimize-strlen -fno-gcse -fno-rerun-cse-after-loop -fno-cse-follow-jumps
      -fno-crossjumping -fno-schedule-insns2)
    # The compiler collects no garbage below this many kilobytes.
    add_compile_options(--param=ggc-min-heapsize=1000000)
  endif()
endif()

# Adds the sources that match some patterns to the extension, as one translation unit.
function(add_unit name)
  cmake_parse_arguments(PARSE_ARGV 1 unit "" "" "SOURCES;OPTIONS")
  file(GLOB sources CONFIGURE_DEPENDS ${unit_SOURCES})
  add_library(${name} OBJECT ${sources})
  target_compile_options(${name} PRIVATE ${unit_OPTIONS})
  target_link_libraries(_mlopt_core PRIVATE ${name})
endfunction()

# NO_EXTRAS leaves out link-time optimisation, which gains nothing here and doubles the build time.
pybind11_add_module(_mlopt_core NO_EXTRAS)
target_link_libraries(_mlopt_core PRIVATE Threads::Threads)

# Extended precision depends on each product and sum being rounded as written.
set(as_written -ffp-contract=off)

set(drivers cpp/cluster cpp/convex cpp/core cpp/descent cpp/design cpp/search cpp/svm)
list(TRANSFORM drivers APPEND /kernels/*.cpp OUTPUT_VARIABLE kernels)
list(APPEND drivers cpp/convex/solvers)
list(TRANSFORM drivers APPEND /*.cpp)

# The kernels are compiled once for each level. cpp/core/simd.hpp enables the instructions.
set(levels BASELINE)
if(MLOPT_ONLY_LEVEL)
  string(TOUPPER ${MLOPT_ONLY_LEVEL} levels)
  add_compile_definitions(MLOPT_ONLY_LEVEL=${MLOPT_ONLY_LEVEL})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(APPEND levels AVX2 AVX512)
endif()
foreach(level IN LISTS levels)
  add_unit(kernels_${level} SOURCES ${kernels} OPTIONS -DMLOPT_LEVEL_${level} ${loop_options})
  add_unit(linear_kernels_${level}
    SOURCES cpp/linear/kernels/*.cpp OPTIONS -DMLOPT_LEVEL_${level} ${loop_options} ${as_written})
endforeach()

add_unit(drivers SOURCES ${drivers})
add_unit(constrained SOURCES cpp/constrained/*.cpp)
add_unit(linear SOURCES cpp/linear/*.cpp OPTIONS ${as_written})

# The bindings only convert arguments. They come last, because the linker keeps the first copy of
# an inline function, and theirs are the least optimised.
add_unit(bindings SOURCES cpp/bindings/*.cpp OPTIONS $<$<CONFIG:Release>:-O1>)
target_compile_definitions(bindings PRIVATE
  MLOPT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(bindings PRIVATE pybind11::module)

install(TARGETS _mlopt_core DESTINATION mlopt)
