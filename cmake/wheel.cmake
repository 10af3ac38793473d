# The Python wheel: the extension, and all that an embedder needs.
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

file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_extension NO_EXTRAS ${bindings} ${model_objects})
add_dependencies(_extension glb_fast_models)
glb_fast_own_code(_extension)
target_include_directories(_extension PRIVATE cpp/library)
target_link_libraries(_extension PRIVATE glb_fast)
target_compile_definitions(_extension PRIVATE GLB_FAST_COMPILED)
# One translation unit compiles Eigen and pybind11 once.
set_target_properties(_extension PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS _extension DESTINATION .)

install(TARGETS glb_fast_c glb_fast_c_static DESTINATION lib)
glb_fast_install_pkg_config(lib include "")
install(DIRECTORY cpp/include/ DESTINATION include)
install(FILES cpp/c_api/glb_fast.h DESTINATION include)
install(DIRECTORY ${eigen}/Eigen DESTINATION include
  REGEX "Sparse|Support$|Ordering|IterativeLinear|/Eigen/Eigen$" EXCLUDE)
