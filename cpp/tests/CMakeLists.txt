find_package(Threads REQUIRED)

function(glb_fast_program name source library)
  add_executable(${name} ${source})
  glb_fast_own_code(${name})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

function(glb_fast_test name source library)
  glb_fast_program(${name} "${source}" "${library}")
  add_test(NAME ${name} COMMAND ${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# Once on the build of libglb_fast that suits this processor, and again on the baseline.
function(glb_fast_library_test name source)
  if(source MATCHES "cpp$")
    set(library glb_fast::compiled)
  else()
    set(library glb_fast::c)
  endif()
  glb_fast_test(${name} ${source} "${library};Threads::Threads;m" ${ARGN})
  if(avx2 IN_LIST instruction_sets)
    add_test(NAME ${name}_baseline COMMAND ${name} ${ARGN})
    set_tests_properties(${name}_baseline PROPERTIES TIMEOUT 300 ENVIRONMENT GLB_FAST_ISA=baseline DEPENDS ${name})
  endif()
endfunction()

# It looks inside the models, so it compiles them itself.
glb_fast_test(core_test core_test.cpp glb_fast::glb_fast)
glb_fast_library_test(concurrent_test concurrent_test.cpp)
glb_fast_library_test(c_api_test c_api_test.c ${PROJECT_SOURCE_DIR}/tests/snapshots/v1)
target_compile_definitions(c_api_test PRIVATE ${dispatch_definitions})
glb_fast_library_test(c_api_records_test c_api_records_test.c)
glb_fast_library_test(c_api_offers_test c_api_offers_test.c)
glb_fast_library_test(catalogue_example ${PROJECT_SOURCE_DIR}/examples/catalogue.c)
glb_fast_library_test(records_example ${PROJECT_SOURCE_DIR}/examples/records.c)
glb_fast_library_test(threads_test threads_test.c)
glb_fast_library_test(c_example ${PROJECT_SOURCE_DIR}/examples/embed.c)
glb_fast_library_test(serve_example ${PROJECT_SOURCE_DIR}/examples/serve.c)
glb_fast_library_test(cpp_example ${PROJECT_SOURCE_DIR}/examples/embed.cpp)
glb_fast_library_test(cpp_records_example ${PROJECT_SOURCE_DIR}/examples/service.cpp)
glb_fast_test(static_example ${PROJECT_SOURCE_DIR}/examples/embed.c glb_fast::c_static)

# Programs written against version 0.1.0 keep working. The files in released/ are frozen.
glb_fast_library_test(abi_test abi_test.c)
glb_fast_library_test(released_c_example released/embed.c)
glb_fast_test(released_cpp_example "released/embed.cpp;released/headers.cpp" glb_fast::glb_fast)

# Under a sanitizer the core's test takes AVX2, and the C library's tests cover the baseline.
if(avx2_flags AND CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  include(CheckCSourceRuns)
  check_c_source_runs(
    [[int main(void) { return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")); }]] RUNS_AVX2)
  if(RUNS_AVX2)
    target_compile_options(core_test PRIVATE ${avx2_flags})
  endif()
endif()

# These replace glibc's malloc to count its calls, as a sanitizer would too.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  glb_fast_library_test(allocation_test allocation_test.cpp)
  glb_fast_test(latency ${PROJECT_SOURCE_DIR}/bench/speed/latency.cpp glb_fast::compiled 1000)
  target_include_directories(latency PRIVATE .)
endif()

if(GLB_FAST_FUZZ)
  glb_fast_program(fuzz_snapshot fuzz_snapshot.cpp glb_fast::glb_fast)
  target_compile_options(fuzz_snapshot PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_snapshot PRIVATE -fsanitize=fuzzer)
endif()
