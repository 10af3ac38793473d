find_package(Threads REQUIRED)

function(glb_fast_program name source library)
  add_executable(${name} ${source})
  glb_fast_own_code(${name})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

function(glb_fast_test name source library)
  glb_fast_program(${name} "${source}" "${library}")
  add_test(NAME ${name} COMMAND ${name} ${ARGN})
endfunction()

glb_fast_test(core_test "core_test.cpp;second_unit.cpp" glb_fast::glb_fast)
glb_fast_test(c_api_test c_api_test.c "glb_fast::c;m" ${PROJECT_SOURCE_DIR}/tests/snapshots/v1)
glb_fast_test(threads_test threads_test.c "glb_fast::c;Threads::Threads")
glb_fast_test(c_example ${PROJECT_SOURCE_DIR}/examples/embed.c "glb_fast::c;m")
glb_fast_test(cpp_example ${PROJECT_SOURCE_DIR}/examples/embed.cpp glb_fast::glb_fast)

# Programs written against version 0.1.0 keep working. The copies in released/ are frozen.
glb_fast_test(abi_test abi_test.c glb_fast::c)
glb_fast_test(released_c_example released/embed.c "glb_fast::c;m")
glb_fast_test(released_cpp_example released/embed.cpp glb_fast::glb_fast)

# These replace glibc's malloc to count its calls, as a sanitizer would too.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  glb_fast_test(allocation_test allocation_test.cpp glb_fast::glb_fast)
  glb_fast_test(latency ${PROJECT_SOURCE_DIR}/bench/latency.cpp glb_fast::glb_fast 1000)
  target_include_directories(latency PRIVATE .)
endif()

if(GLB_FAST_FUZZ)
  glb_fast_program(fuzz_snapshot fuzz_snapshot.cpp glb_fast::glb_fast)
  target_compile_options(fuzz_snapshot PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_snapshot PRIVATE -fsanitize=fuzzer)
endif()
