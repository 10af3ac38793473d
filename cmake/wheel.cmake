# The Python wheel: an extension for each instruction set, and all that an embedder needs.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

execute_process(
  COMMAND ${Python_EXECUTABLE} -c
    "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix/include/eigen3'))"
  OUTPUT_VARIABLE eigen OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS "${eigen}/Eigen/Core")
  message(FATAL_ERROR "Eigen comes from the build requirement cmeel-eigen, which is not installed")
endif()
target_include_directories(glb_fast SYSTEM INTERFACE ${eigen})
target_compile_definitions(glb_fast INTERFACE EIGEN_MPL2_ONLY)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
execute_process(
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/docstrings.py ${PROJECT_SOURCE_DIR}/python/glb_fast/_core.pyi
  OUTPUT_FILE ${PROJECT_BINARY_DIR}/generated/docstrings.inc RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "cannot read the docstrings of _core.pyi")
endif()

# Separate modules, because Eigen objects built for different sets break the one-definition rule.
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
function(add_extension isa)
  pybind11_add_module(_core_${isa} NO_EXTRAS ${bindings})
  glb_fast_own_code(_core_${isa})
  target_include_directories(_core_${isa} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(_core_${isa} PRIVATE glb_fast)
  target_compile_definitions(_core_${isa} PRIVATE GLB_FAST_MODULE=_core_${isa})
  target_compile_options(_core_${isa} PRIVATE ${ARGN})
  # One translation unit compiles Eigen and pybind11 once.
  set_target_properties(_core_${isa} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  install(TARGETS _core_${isa} DESTINATION .)
endfunction()

foreach(isa IN LISTS instruction_sets)
  add_extension(${isa} ${${isa}_flags})
endforeach()

Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.c)
glb_fast_own_code(_cpu)
target_compile_definitions(_cpu PRIVATE ${dispatch_definitions})
install(TARGETS _cpu DESTINATION .)

install(TARGETS glb_fast_c DESTINATION lib)
install(DIRECTORY cpp/include/ DESTINATION include)
install(FILES cpp/c_api/glb_fast.h DESTINATION include)
install(DIRECTORY ${eigen}/Eigen DESTINATION include
  REGEX "Sparse|Support$|Ordering|IterativeLinear|/Eigen/Eigen$" EXCLUDE)
