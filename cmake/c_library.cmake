# The C library: a build for each instruction set, behind calls that pick one as it loads.

# dispatch.cpp's list of the calls in the header.
set(header ${PROJECT_SOURCE_DIR}/cpp/c_api/glb_fast.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "\n[a-z][a-z_* ]+ glb_[a-z_]+\\([^)]*\\)" declarations "${declarations}")
set(calls "")
foreach(declaration IN LISTS declarations)
  string(REGEX REPLACE "[\n ]+" " " declaration "${declaration}")
  string(REGEX MATCH " (.+) (glb_[a-z_]+)(\\(.*\\))" call "${declaration}")
  set(call "${CMAKE_MATCH_1}, ${CMAKE_MATCH_2}, ${CMAKE_MATCH_3}")
  string(REGEX REPLACE "[^,(]+ |void" "" arguments "${CMAKE_MATCH_3}")
  string(APPEND calls "GLB_CALL(${call}, ${arguments})\n")
endforeach()
file(CONFIGURE OUTPUT generated/calls.inc CONTENT "${calls}")

add_library(glb_fast_c SHARED cpp/c_api/dispatch.cpp)
add_library(glb_fast::c ALIAS glb_fast_c)
glb_fast_own_code(glb_fast_c)
target_compile_features(glb_fast_c PRIVATE cxx_std_17)
target_compile_definitions(glb_fast_c PRIVATE ${dispatch_definitions})
target_link_libraries(glb_fast_c PRIVATE Threads::Threads)
target_include_directories(glb_fast_c PRIVATE ${PROJECT_BINARY_DIR}/generated PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/c_api> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(glb_fast_c PROPERTIES OUTPUT_NAME glb_fast EXPORT_NAME c)

# Our code and Eigen's get namespaces of their own in each build, so that the builds share none of their symbols.
# Of a standard library function that both hold, the linker keeps the first, which is the baseline's.
foreach(isa IN LISTS instruction_sets)
  set(objects glb_fast_c_${isa})
  add_library(${objects} OBJECT cpp/c_api/glb_fast.cpp)
  glb_fast_own_code(${objects})
  target_link_libraries(${objects} PRIVATE glb_fast)
  target_compile_options(${objects} PRIVATE ${${isa}_flags})
  target_compile_definitions(${objects} PRIVATE glb_fast=glb_fast_${isa} Eigen=Eigen_${isa})
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_sources(glb_fast_c PRIVATE $<TARGET_OBJECTS:${objects}>)
endforeach()
