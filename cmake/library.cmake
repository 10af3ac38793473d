# libglb_fast, for C and C++. The models are compiled once for each instruction set, and the extension shares them.

function(glb_fast_objects target source)
  add_library(${target} OBJECT ${source})
  glb_fast_own_code(${target})
  target_link_libraries(${target} PRIVATE glb_fast)
  target_include_directories(${target} PRIVATE cpp/library)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# A linker keeps one copy of each inline function, whatever it was compiled for. So each build keeps to itself
# all its symbols but its table of entry points, and the descriptions of types, by which exceptions are caught.
set(model_objects "")
foreach(isa IN LISTS instruction_sets)
  set(target glb_fast_models_${isa})
  set(table glb_fast_build_${isa})
  glb_fast_objects(${target} cpp/library/models.cpp)
  target_compile_definitions(${target} PRIVATE GLB_FAST_BUILD=${table} GLB_FAST_INSTRUCTION_SET="${isa}")
  target_compile_options(${target} PRIVATE ${${isa}_flags} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  set(sealed ${PROJECT_BINARY_DIR}/models_${isa}.o)
  if(APPLE)
    set(seal ${CMAKE_LINKER} -r -exported_symbol _${table} -exported_symbol __ZT[IS]* $<TARGET_OBJECTS:${target}> -o ${sealed})
  else()
    set(seal ${CMAKE_OBJCOPY} --remove-section=.group --wildcard --keep-global-symbol=${table}
      --keep-global-symbol=_ZT[IS]* $<TARGET_OBJECTS:${target}> ${sealed})
  endif()
  add_custom_command(OUTPUT ${sealed} COMMAND ${seal} DEPENDS ${target} $<TARGET_OBJECTS:${target}> VERBATIM)
  list(APPEND model_objects ${sealed})
endforeach()

glb_fast_objects(glb_fast_dispatch cpp/library/dispatch.cpp)
target_compile_definitions(glb_fast_dispatch PRIVATE GLB_FAST_COMPILED ${dispatch_definitions})
add_custom_target(glb_fast_models DEPENDS ${model_objects})
list(APPEND model_objects $<TARGET_OBJECTS:glb_fast_dispatch>)

glb_fast_objects(glb_fast_c_api cpp/c_api/glb_fast.cpp)
target_compile_definitions(glb_fast_c_api PRIVATE GLB_FAST_COMPILED)

add_library(glb_fast_c SHARED ${model_objects} $<TARGET_OBJECTS:glb_fast_c_api>)
add_library(glb_fast_c_static STATIC ${model_objects} $<TARGET_OBJECTS:glb_fast_c_api>)
foreach(name c c_static)
  add_library(glb_fast::${name} ALIAS glb_fast_${name})
  add_dependencies(glb_fast_${name} glb_fast_models)
  target_link_libraries(glb_fast_${name} PRIVATE Threads::Threads)
  target_include_directories(glb_fast_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/c_api> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(glb_fast_${name} PROPERTIES OUTPUT_NAME glb_fast EXPORT_NAME ${name} LINKER_LANGUAGE CXX)
endforeach()

# What a C program needs beside the static library.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES} m)
list(FILTER cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(REMOVE_DUPLICATES cxx_runtime)
target_link_libraries(glb_fast_c_static INTERFACE ${cxx_runtime})

add_library(glb_fast_compiled INTERFACE)
add_library(glb_fast::compiled ALIAS glb_fast_compiled)
target_link_libraries(glb_fast_compiled INTERFACE glb_fast glb_fast_c)
target_compile_definitions(glb_fast_compiled INTERFACE GLB_FAST_COMPILED)
set_target_properties(glb_fast_compiled PROPERTIES EXPORT_NAME compiled)

# The file finds the library and the headers from where it lies, so that a wheel can be installed anywhere.
function(glb_fast_install_pkg_config libdir includedir eigen_flags)
  cmake_path(ABSOLUTE_PATH libdir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_libdir)
  cmake_path(ABSOLUTE_PATH includedir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH includedir BASE_DIRECTORY ${full_libdir})
  list(JOIN cxx_runtime " -l" runtime)
  configure_file(cmake/glb_fast.pc.in glb_fast.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/glb_fast.pc DESTINATION ${libdir}/pkgconfig)
endfunction()
