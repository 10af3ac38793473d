# A user's project. It takes glb_fast from an installation, or with -DVENDORED=ON from the source tree.
cmake_minimum_required(VERSION 3.20...4.0)
project(consumer C CXX)

if(VENDORED)
  set(GLB_FAST_AVX2 OFF)
  add_subdirectory(../../.. glb_fast EXCLUDE_FROM_ALL)
else()
  find_package(glb_fast 0.1 REQUIRED)
endif()

add_executable(from_cpp ../../../examples/embed.cpp)
target_link_libraries(from_cpp PRIVATE glb_fast::compiled)
add_executable(from_headers ../../../examples/embed.cpp)
target_link_libraries(from_headers PRIVATE glb_fast::glb_fast)
add_executable(from_c ../../../examples/embed.c)
target_link_libraries(from_c PRIVATE glb_fast::c)
add_executable(from_static_c ../../../examples/embed.c)
target_link_libraries(from_static_c PRIVATE glb_fast::c_static)
