// The extension module. It is built once for each instruction set, under the name GLB_FAST_MODULE.
// The bindings convert and check, and compute nothing; python/glb_fast/_core.pyi documents them.
#include "shortcut.hpp"

PYBIND11_MODULE(GLB_FAST_MODULE, module) {
  using namespace glb_fast::python;
  namespace limits = glb_fast::limits;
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
  module.def("set_converters", Converters::set);
  module.attr("limits") = py::module_::import("types").attr("SimpleNamespace")(
      "dim"_a = limits::kDim, "landmarks"_a = limits::kLandmarks,
      "contextual_arms"_a = limits::kContextualArms, "outcomes"_a = limits::kOutcomes,
      "slots"_a = limits::kSlots, "label_bytes"_a = limits::kLabelBytes, "actions"_a = limits::kActions,
      "nesting"_a = limits::kNesting, "record_values"_a = limits::kRecordValues,
      "pairs_per_update"_a = limits::kPairsPerUpdate, "magnitude"_a = limits::kMagnitude);
  module.attr("compiler") = __VERSION__;
  module.attr("simd") = Eigen::SimdInstructionSetsInUse();
  module.attr("eigen") = format("{}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}
