// The extension module. The bindings convert and check, and compute nothing; python/glb_fast/_core.pyi
// documents them.
#include "build.hpp"
#include "shortcut.hpp"

namespace glb_fast::python {
namespace {

// It is given the docstrings, so that an edit to them compiles nothing.
void bind(py::module_& module, Class::Docstrings docstrings) {
  Class::docstrings = std::move(docstrings);
  py::options options;
  options.disable_function_signatures();  // which would call every argument an object
  NumPy::load();
  bind_learner(module);
  bind_snapshots(module);
  bind_catalogues(module);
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
      "pairs_per_update"_a = limits::kPairsPerUpdate, "threads"_a = limits::kThreads,
      "magnitude"_a = limits::kMagnitude);
}

}  // namespace
}  // namespace glb_fast::python

PYBIND11_MODULE(_extension, module) {
  using namespace glb_fast::python;
  module.def("bind", [handle = py::handle(module)](Class::Docstrings docstrings) {
    auto itself = py::reinterpret_borrow<py::module_>(handle);
    glb_fast::python::bind(itself, std::move(docstrings));
  });
  py::list available;
  for (const Build* build : available_builds()) available.append(build->instruction_set);
  module.attr("available") = available;
  module.attr("isa") = chosen_build().instruction_set;
  module.attr("compiler") = __VERSION__;
  module.attr("simd") = chosen_build().describe_simd();
  module.attr("eigen") = format("{}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}
