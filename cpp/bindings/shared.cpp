// GLBOMD
#include "offer.hpp"
#include "shortcut.hpp"

namespace glb_fast::python {
namespace shared {

using Self = python::Self<GLBOMD, Kind::shared>;

void make(py::handle self, py::handle dim, const py::dict& options) {
  build(self, std::make_unique<GLBOMD>(to_integer(dim, "dim"), to_options(options)));
}

Array<double> predict(Self self, py::handle arms, py::handle rows, py::handle context) {
  const OfferArgument offer(self, arms, rows, context);
  Array<double> means(offer.outputs());
  self.decide(offer.count(), self.cost(offer.outputs()),
              [&, out = means.mutable_data()](const GLBOMD& bandit, Scratch& scratch) {
                return bandit.predict(scratch, offer.get(), out);
              });
  return means;
}

py::tuple interval(Self self, py::handle arms, py::handle rows, py::handle context) {
  const OfferArgument offer(self, arms, rows, context);
  Array<double> lows(offer.outputs());
  Array<double> highs(offer.outputs());
  self.decide(
      offer.count(), self.cost(offer.outputs()),
      [&, low = lows.mutable_data(), high = highs.mutable_data()](const GLBOMD& bandit, Scratch& scratch) {
        return bandit.interval(scratch, offer.get(), low, high);
      });
  return py::make_tuple(lows, highs);
}

void update(Self self, py::handle x, py::handle reward, py::handle weight, py::handle context) {
  const Features row = self.features(x, "x", 1);
  const double r = to_real(reward, "reward");
  const double w = to_real(weight, "weight");
  const Column factors = Column::optional(context, "context", self.layout().dim, "feature");
  self.learn([&](GLBOMD& bandit) {
    return factors ? bandit.update_in_context(row, factors, r, w) : bandit.update(row, r, w);
  });
  self.remember_names(x);
}

void update_many(Self self, py::handle xs, py::handle rewards, py::handle weights, py::handle contexts) {
  const Features rows = self.batch(xs, "X");
  const Column r(rewards, "rewards", rows.count());
  const Column w = Column::optional(weights, "weights", rows.count());
  const Contexts factors(contexts, rows.count(), "row", self.layout().dim);
  self.learn_batch(rows.count(), [&](GLBOMD& bandit, const Interrupt& interrupt) {
    return bandit.update_many(rows, r, w, interrupt, factors[0]);
  });
  self.remember_names(xs);
}

}  // namespace shared

void bind_shared(py::module_& module) {
  const auto rows = "rows"_a = py::none();
  const auto context = "context"_a = py::none();
  const Class cls = Class::derived(module, "GLBOMD", "Policy")
                        .def("__init__", shared::make)
                        .def("predict", shared::predict, "arms"_a, rows, context)
                        .def("interval", shared::interval, "arms"_a, rows, context)
                        .def("update", shared::update, "x"_a, "reward"_a, "weight"_a = 1.0, context)
                        .def("update_many", shared::update_many, "X"_a, "rewards"_a, "weights"_a = py::none(),
                             "contexts"_a = py::none());
  Shortcut<shared::update, 2>::install(cls, "update", py::float_(1.0), py::none());
}

}  // namespace glb_fast::python
