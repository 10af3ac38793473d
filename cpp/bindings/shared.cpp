// GLBOMD
#include "shortcut.hpp"

namespace glb_fast::python {
namespace shared {

using Self = python::Self<GLBOMD, Kind::shared>;

void make(py::handle self, py::handle dim, const py::dict& options) {
  build(self, std::make_unique<GLBOMD>(to_integer(dim, "dim"), to_options(options)));
}

Array<double> predict(Self self, py::handle arms) {
  const Features rows = self.features(arms, "arms", 2);
  Array<double> means(rows.count());
  self.decide(rows.count(), [&, out = means.mutable_data()](const GLBOMD& bandit, Scratch& scratch) {
    return bandit.predict(scratch, rows, out);
  });
  return means;
}

py::tuple interval(Self self, py::handle arms) {
  const Features rows = self.features(arms, "arms", 2);
  Array<double> lows(rows.count());
  Array<double> highs(rows.count());
  self.decide(rows.count(), [&, low = lows.mutable_data(), high = highs.mutable_data()](const GLBOMD& bandit,
                                                                                        Scratch& scratch) {
    return bandit.interval(scratch, rows, low, high);
  });
  return py::make_tuple(lows, highs);
}

void update(Self self, py::handle x, py::handle reward, py::handle weight) {
  const Features row = self.features(x, "x", 1);
  const double r = to_real(reward, "reward");
  const double w = to_real(weight, "weight");
  self.learn([&](GLBOMD& bandit) { return bandit.update(row, r, w); });
  self.remember_names(x);
}

void update_many(Self self, py::handle xs, py::handle rewards, py::handle weights) {
  const Features rows = self.batch(xs, "X");
  const Column r(rewards, "rewards", rows.count());
  const Column w = Column::optional(weights, "weights", rows.count());
  self.learn_batch(rows.count(), [&](GLBOMD& bandit, const Interrupt& interrupt) {
    return bandit.update_many(rows, r, w, interrupt);
  });
  self.remember_names(xs);
}

}  // namespace shared

void bind_shared(py::module_& module) {
  const Class cls =
      Class::derived(module, "GLBOMD", "Policy")
          .def("__init__", shared::make)
          .def("predict", shared::predict, "arms"_a)
          .def("interval", shared::interval, "arms"_a)
          .def("update", shared::update, "x"_a, "reward"_a, "weight"_a = 1.0)
          .def("update_many", shared::update_many, "X"_a, "rewards"_a, "weights"_a = py::none());
  Shortcut<shared::update>::install(cls, "update", py::float_(1.0));
}

}  // namespace glb_fast::python
