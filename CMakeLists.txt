cmake_minimum_required(VERSION 3.20...4.0)

file(STRINGS python/glb_fast/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(glb_fast VERSION ${version} LANGUAGES C CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
if(top_level AND NOT SKBUILD)
  set(standalone ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()
option(GLB_FAST_TESTS "Build the C and C++ tests, examples and benchmark" ${standalone})
option(GLB_FAST_FUZZ "Build the libFuzzer target (needs Clang)" OFF)
option(GLB_FAST_AVX2 "On x86-64, add a build for processors with AVX2" ON)
option(GLB_FAST_WERROR "Treat warnings in our own code as errors" OFF)

include(GNUInstallDirs)
find_package(Threads REQUIRED)

# The header-only C++ library.
add_library(glb_fast INTERFACE)
add_library(glb_fast::glb_fast ALIAS glb_fast)
target_compile_features(glb_fast INTERFACE cxx_std_17)
target_include_directories(glb_fast INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# For what we compile ourselves. No flag here changes a result.
function(glb_fast_own_code target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-math-errno $<$<BOOL:${GLB_FAST_WERROR}>:-Werror>)
endfunction()

# The instruction sets that we build for, and their flags.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma)
  if(GLB_FAST_AVX2)
    list(APPEND instruction_sets avx2)
    set(dispatch_definitions GLB_FAST_HAS_AVX2)
  endif()
endif()

include(cmake/library.cmake)

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/system.cmake)
endif()

if(GLB_FAST_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
