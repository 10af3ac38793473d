// The extension module. It is built once for each instruction set, under the name GLB_FAST_MODULE.
// The bindings convert and check, and compute nothing; python/glb_fast/_core.pyi documents them.
#include "shortcut.hpp"

PYBIND11_MODULE(GLB_FAST_MODULE, module) {
  using namespace glb_fast::python;
  py::options options;
  options.disable_function_signatures();  // which would call every argument an object
  NumPy::load();
  bind_learner(module);
  bind_snapshots(module);
  bind_arms(module);
  bind_shared(module);
  bind_contextual(module);
  bind_dueling(module);
  bind_softmax(module);
  bind_records(module);

  module.def("adopt_shortcuts", adopt_shortcuts);
  module.attr("compiler") = __VERSION__;
  module.attr("simd") = Eigen::SimdInstructionSetsInUse();
  module.attr("eigen") = format("{}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}
