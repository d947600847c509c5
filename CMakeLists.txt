cmake_minimum_required(VERSION 3.20)
project(mlopt LANGUAGES CXX)

option(MLOPT_WERROR "Treat compiler warnings as errors" OFF)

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
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=fast -fno-math-errno)
if(MLOPT_WERROR)
  add_compile_options(-Werror)
endif()

# Extended precision depends on each product and sum being rounded as written.
set(linear_sources
  cpp/linear/factors.cpp
  cpp/linear/least_squares.cpp
  cpp/linear/moments.cpp
  cpp/linear/normal_equations.cpp
  cpp/linear/null_space.cpp
  cpp/linear/sparse_ridge.cpp
)
set_source_files_properties(${linear_sources} cpp/linear/kernels/entry.cpp
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# NO_EXTRAS leaves out link-time optimisation, which gains nothing here and doubles the build time.
pybind11_add_module(_mlopt_core NO_EXTRAS
  cpp/bindings/cluster.cpp
  cpp/bindings/cluster_passes.cpp
  cpp/bindings/core.cpp
  cpp/bindings/descent.cpp
  cpp/bindings/linear.cpp
  cpp/bindings/mini_batch.cpp
  cpp/bindings/module.cpp
  cpp/bindings/network.cpp
  cpp/bindings/search.cpp
  cpp/bindings/svm.cpp
  cpp/cluster/descent.cpp
  cpp/cluster/grouping.cpp
  cpp/cluster/kmeans.cpp
  cpp/cluster/lloyd.cpp
  cpp/cluster/median.cpp
  cpp/cluster/mini_batch.cpp
  cpp/cluster/refinement.cpp
  cpp/cluster/relocation.cpp
  cpp/cluster/scan.cpp
  cpp/cluster/seeding.cpp
  cpp/cluster/stream.cpp
  cpp/core/cholesky.cpp
  cpp/core/decoding.cpp
  cpp/core/dispatch.cpp
  cpp/core/errors.cpp
  cpp/core/interrupt.cpp
  cpp/core/metric.cpp
  cpp/core/quasi_newton.cpp
  cpp/core/threads.cpp
  cpp/descent/stochastic_descent.cpp
  cpp/search/classifier.cpp
  cpp/search/coordinate_descent.cpp
  cpp/search/function_landscape.cpp
  cpp/search/local_search.cpp
  cpp/search/plane_landscape.cpp
  cpp/svm/decomposition.cpp
  cpp/svm/tube_solver.cpp
  ${linear_sources}
)
target_compile_definitions(_mlopt_core PRIVATE
  MLOPT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(_mlopt_core PRIVATE Threads::Threads)

# Each kernel source is compiled once for each level. cpp/core/simd.hpp enables the instructions.
set(kernel_sources
  cpp/cluster/kernels/entry.cpp
  cpp/core/kernels/entry.cpp
  cpp/descent/kernels/entry.cpp
  cpp/linear/kernels/entry.cpp
  cpp/search/kernels/entry.cpp
  cpp/svm/kernels/entry.cpp
)
set(levels BASELINE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(APPEND levels AVX2 AVX512)
endif()
foreach(level IN LISTS levels)
  add_library(kernels_${level} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${level} PRIVATE MLOPT_LEVEL_${level})
  target_link_libraries(_mlopt_core PRIVATE kernels_${level})
endforeach()

install(TARGETS _mlopt_core DESTINATION mlopt)
