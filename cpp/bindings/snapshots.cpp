// Saving, loading and merging. What makes a learner takes class_of(the number of its kind), to know its
// class.
#include "handle.hpp"

namespace glb_fast::python {
namespace snapshots {

using Any = Self<Ranker>;

// Returns call(the path's name), and turns its failure into the OSError that open() would raise.
template <class Call>
auto on_file(py::handle path, Call&& call) {
  const py::module_ os = py::module_::import("os");
  const std::string name = py::bytes(os.attr("fsencode")(path));
  if (name.find('\0') != name.npos) throw py::value_error("path must not hold a null character");
  try {
    return call(name);
  } catch (const std::system_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, os.attr("fspath")(path).ptr());
    throw py::error_already_set();
  }
}

template <class Make>
std::unique_ptr<Ranker> without_gil(Make&& make) {
  const Gil released(Gil::kLong);
  return make();
}

py::object wrap(std::unique_ptr<Ranker> bandit, const py::function& class_of) {
  const py::object cls = class_of(int(bandit->kind()));
  const py::object object = cls.attr("__new__")(cls);
  build(object, std::move(bandit));
  return object;
}

py::bytes to_snapshot(Any self) {
  constexpr Index kPasses = 8;  // checking, copying and summing
  return self.hold(self.handle().layout ? self.cost_per_model(kPasses) : Gil::kLong, to_bytes);
}

void save_to(Any self, py::handle path) {
  on_file(path, [&](const std::string& name) {
    if (self.interrupts_a_batch()) return self.read([&](const Ranker& bandit) { save(bandit, name); });
    const Gil released(Gil::kLong);
    self.handle().guard.save(name);
  });
}

py::object from_snapshot(const py::bytes& snapshot, const py::function& class_of) {
  return wrap(without_gil([bytes = std::string_view(snapshot)] { return from_bytes(bytes); }), class_of);
}

py::object load_from(py::handle path, const py::function& class_of) {
  return wrap(on_file(path, [](const std::string& name) { return without_gil([&] { return load(name); }); }),
              class_of);
}

py::object merge_learners(const py::tuple& learners, py::handle base, const py::function& class_of) {
  const auto guard_of = [](py::handle learner) {
    const Any self(learner);
    self.refuse_within_a_batch();
    return &self.handle().guard;
  };
  std::vector<const Concurrent<>*> guards;
  for (const py::handle learner : learners) guards.push_back(guard_of(learner));
  const Concurrent<>* const ancestor = base.is_none() ? nullptr : guard_of(base);
  bool overlapping = false;
  auto merged = without_gil([&] {
    return hold_all(guards, ancestor,
                    [&](const std::vector<const Ranker*>& bandits, const Ranker* plain_base) {
                      overlapping = share_history(bandits, plain_base);
                      return merge(bandits, plain_base);
                    });
  });
  if (overlapping) {
    warn(PyExc_UserWarning,
         "some of these learners began with the same observations, which this merge counts more than once: "
         "pass the learner that they were copied from as `base`",
         2);
  }
  return wrap(std::move(merged), class_of);
}

}  // namespace snapshots

void bind_snapshots(py::module_& module) {
  Class(module.attr("Learner"))
      .def("to_bytes", snapshots::to_snapshot)
      .def("save", snapshots::save_to, "path"_a);
  module.def("from_bytes", snapshots::from_snapshot);
  module.def("load", snapshots::load_from);
  module.def("merge", snapshots::merge_learners);
}

}  // namespace glb_fast::python
