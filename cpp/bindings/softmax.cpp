// MultinomialBandit and AssortmentBandit
#include "offer.hpp"

namespace glb_fast::python {
namespace multinomial {

using Bandit = MultinomialBandit;
using Self = python::Self<Bandit, Kind::multinomial>;

void make(py::handle self, py::handle dim, py::handle payoffs, const py::dict& options) {
  const Array<double> values = to_reals(payoffs, "payoffs", 1);
  build(self, std::make_unique<Bandit>(to_integer(dim, "dim"),
                                       std::vector(values.data(), values.data() + values.size()),
                                       to_options(options)));
}

Array<double> payoffs(Self self) {
  const std::vector<double> values = self.read([](const Bandit& bandit) { return bandit.payoffs(); });
  return to_numpy(values.data(), {Index(values.size())});
}

Array<double> predict(Self self, py::handle arms, py::handle rows) {
  const OfferArgument offer(self, arms, rows);
  Array<double> chances({offer.outputs(), self.layout().outcomes + 1});
  self.decide(offer.count(), [&, out = chances.mutable_data()](const Bandit& bandit, Scratch& scratch) {
    return bandit.predict(scratch, offer.get(), out);
  });
  return chances;
}

void update(Self self, py::handle x, py::handle outcome, py::handle weight) {
  const Features row = self.features(x, "x", 1);
  const Index position = to_integer(outcome, "outcome");
  const double w = to_real(weight, "weight");
  self.learn([&](Bandit& bandit) { return bandit.update(row, position, w); });
  self.remember_names(x);
}

void update_many(Self self, py::handle xs, py::handle outcomes, py::handle weights) {
  const Features rows = self.batch(xs, "X");
  const Array<Index> positions = to_array(outcomes, "outcomes", 1, "biu", "integers");
  require_length("outcomes", positions.size(), rows.count(), "row");
  const Column w = Column::optional(weights, "weights", rows.count());
  self.learn_batch(rows.count(), [&, data = positions.data()](Bandit& bandit, const Interrupt& interrupt) {
    return bandit.update_many(rows, data, w, interrupt);
  });
  self.remember_names(xs);
}

}  // namespace multinomial

namespace assortment {

using Bandit = AssortmentBandit;
using Self = python::Self<Bandit, Kind::assortment>;

void make(py::handle self, py::handle dim, py::handle size, const py::dict& options) {
  build(self,
        std::make_unique<Bandit>(to_integer(dim, "dim"), to_integer(size, "size"), to_options(options)));
}

Array<Index> select(Self self, py::handle items, py::handle revenues, py::handle mask, py::handle rows) {
  const OfferArgument stock(self, items, rows, py::none(), "items");
  const Column prices = Column::optional(revenues, "revenues", stock.count());
  const MaskArgument allowed(mask, stock.count());
  std::array<Index, limits::kOutcomes> offer;
  Index count = 0;
  self.decide(stock.count(), [&](const Bandit& bandit, Scratch& scratch) {
    return bandit.select(scratch, stock.get(), prices, offer.data(), count, allowed);
  });
  return Array<Index>(count, offer.data());
}

Array<double> predict(Self self, py::handle offered) {
  const Features rows = self.features(offered, "offered", 2);
  Array<double> chances(rows.count());
  self.decide(rows.count(), [&, out = chances.mutable_data()](const Bandit& bandit, Scratch& scratch) {
    return bandit.predict(scratch, rows, out);
  });
  return chances;
}

double optimistic_revenue(Self self, py::handle offered, py::handle revenues) {
  const Features rows = self.features(offered, "offered", 2);
  const Column prices(revenues, "revenues", rows.count());
  double bound = 0;
  self.decide(rows.count(), [&](const Bandit& bandit, Scratch& scratch) {
    return bandit.optimistic_revenue(scratch, rows, prices, bound);
  });
  return bound;
}

Index to_choice(py::handle chosen, const Features& offered) {
  constexpr const char* kWanted = "a row number of `offered`, or None";
  if (chosen.is_none()) return Bandit::kNoPurchase;
  // Neither False nor −1 may pass for something else than it seems.
  if (is_bool(chosen)) throw py::type_error(format("chosen must be {}, got {}", kWanted, chosen));
  const Index position = to_integer(chosen, "chosen", kWanted);
  raise_unless_ok(check_position("chosen", position, offered.count()));
  return position;
}

void update(Self self, py::handle offered, py::handle chosen, py::handle weight) {
  const Features rows = self.features(offered, "offered", 2);
  const Index position = to_choice(chosen, rows);
  const double w = to_real(weight, "weight");
  self.learn([&](Bandit& bandit) { return bandit.update(rows, position, w); });
  self.remember_names(offered);
}

void update_many(Self self, const py::sequence& offers, const py::sequence& chosen, py::handle weights) {
  const auto count = Index(offers.size());
  require_length("chosen", Index(chosen.size()), count, "offer");
  const Column w = Column::optional(weights, "weights", count);
  std::vector<Features> owners;
  std::vector<Index> positions;
  for (Index n = 0; n < count; ++n) {
    try {
      owners.push_back(self.features(py::object(offers[n]), "offered", 2));
      positions.push_back(to_choice(py::object(chosen[n]), owners.back()));
    } catch (const py::value_error& error) {
      throw py::value_error(format("{} in row {}", error.what(), n));
    }
  }
  const std::vector<Rows> rows(owners.begin(), owners.end());
  self.learn_batch(count, [&](Bandit& bandit, const Interrupt& interrupt) {
    return bandit.update_many(rows.data(), count, positions.data(), w, interrupt);
  });
  if (count > 0) self.remember_names(py::object(offers[0]));
}

}  // namespace assortment

void bind_softmax(py::module_& module) {
  Class::derived(module, "MultinomialBandit", "Policy")
      .def("__init__", multinomial::make)
      .property("payoffs", multinomial::payoffs)
      .def("predict", multinomial::predict, "arms"_a, "rows"_a = py::none())
      .def("update", multinomial::update, "x"_a, "outcome"_a, "weight"_a = 1.0)
      .def("update_many", multinomial::update_many, "X"_a, "outcomes"_a, "weights"_a = py::none());

  Class::derived(module, "AssortmentBandit", "Ranker")
      .def("__init__", assortment::make)
      .property("size", [](assortment::Self self) { return self.layout().outcomes; })
      .def("select", assortment::select, "items"_a, "revenues"_a = py::none(), "mask"_a = py::none(),
           "rows"_a = py::none())
      .def("predict", assortment::predict, "offered"_a)
      .def("optimistic_revenue", assortment::optimistic_revenue, "offered"_a, "revenues"_a)
      .def("update", assortment::update, "offered"_a, "chosen"_a, "weight"_a = 1.0)
      .def("update_many", assortment::update_many, "offers"_a, "chosen"_a, "weights"_a = py::none());
}

}  // namespace glb_fast::python
