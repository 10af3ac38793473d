// DuelingBandit
#include "offer.hpp"

namespace glb_fast::python {
namespace dueling {

using Bandit = DuelingBandit;
using Self = python::Self<Bandit, Kind::dueling>;

void make(py::handle self, py::handle dim, const py::dict& options) {
  build(self, std::make_unique<Bandit>(to_integer(dim, "dim"), to_options(options)));
}

using ChoosePair = Status (Bandit::*)(Scratch&, const Offer&, Index&, Index&, Mask) const noexcept;

// Weighing every pair takes about a pass more for each 8 arms.
template <ChoosePair kChoose, bool kEveryPair>
std::pair<Index, Index> pair(Self self, py::handle arms, py::handle mask, py::handle rows) {
  const OfferArgument offer(self, arms, rows);
  const MaskArgument allowed(mask, offer.count());
  std::pair<Index, Index> pair;
  self.decide(offer.count(), self.cost(offer.outputs() * (kEveryPair ? 1 + offer.outputs() / 8 : 1)),
              [&](const Bandit& bandit, Scratch& scratch) {
                return (bandit.*kChoose)(scratch, offer.get(), pair.first, pair.second, allowed);
              });
  return pair;
}

Index best(Self self, py::handle arms, py::handle mask, py::handle rows) {
  const OfferArgument offer(self, arms, rows);
  const MaskArgument allowed(mask, offer.count());
  Index arm = 0;
  self.decide(offer.count(), [&](const Bandit& bandit, Scratch& scratch) {
    return bandit.best(scratch, offer.get(), arm, allowed);
  });
  return arm;
}

// A float for two vectors, and an array for two matrices.
py::object predict(Self self, py::handle a, py::handle b) {
  const int ndim = as_array(a, "a").ndim() == 2 ? 2 : 1;
  const Features left = self.features(a, "a", ndim);
  const Features right = self.features(b, "b", ndim);
  Array<double> chances(left.count());
  self.decide(0, double(left.count() * self.layout().dim),
              [&, out = chances.mutable_data()](const Bandit& bandit, Scratch& scratch) {
                return bandit.predict(scratch, left, right, out);
              });
  return ndim == 1 ? py::object(py::float_(*chances.data())) : py::object(chances);
}

void update(Self self, py::handle a, py::handle b, py::handle outcome, py::handle weight) {
  const Features left = self.features(a, "a", 1);
  const Features right = self.features(b, "b", 1);
  const double r = to_real(outcome, "outcome");
  const double w = to_real(weight, "weight");
  self.learn([&](Bandit& bandit) { return bandit.update(left, right, r, w); });
  self.remember_names(a);
}

void update_many(Self self, py::handle a, py::handle b, py::handle outcomes, py::handle weights) {
  const Features left = self.batch(a, "a");
  const Features right = self.batch(b, "b");
  const Column r(outcomes, "outcomes", left.count());
  const Column w = Column::optional(weights, "weights", left.count());
  self.learn_batch(left.count(), [&](Bandit& bandit, const Interrupt& interrupt) {
    return bandit.update_many(left, right, r, w, interrupt);
  });
  self.remember_names(a);
}

}  // namespace dueling

void bind_dueling(py::module_& module) {
  const auto mask = "mask"_a = py::none();
  const auto rows = "rows"_a = py::none();
  Class::derived(module, "DuelingBandit", "Ranker")
      .def("__init__", dueling::make)
      .def("select", dueling::pair<&DuelingBandit::select, false>, "arms"_a, mask, rows)
      .def("query", dueling::pair<&DuelingBandit::query, true>, "arms"_a, mask, rows)
      .def("best", dueling::best, "arms"_a, mask, rows)
      .def("predict", dueling::predict, "a"_a, "b"_a)
      .def("update", dueling::update, "a"_a, "b"_a, "outcome"_a = 1.0, "weight"_a = 1.0)
      .def("update_many", dueling::update_many, "a"_a, "b"_a, "outcomes"_a, "weights"_a = py::none());
}

}  // namespace glb_fast::python
