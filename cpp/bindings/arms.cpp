// The calls on an arm set, for the bandits whose arms are rows of features.
#include "shortcut.hpp"

namespace glb_fast::python {
namespace arm_sets {

using Ranking = Self<DenseRanker, Kind::shared, Kind::dueling, Kind::multinomial, Kind::assortment>;
using Choosing = Self<Policy, Kind::shared, Kind::multinomial>;

void fill(py::handle object, Rows rows) {
  std::unique_ptr<ArmSet> arms;
  {
    const Gil released(Gil::kLong);
    arms = std::make_unique<ArmSet>(rows);
  }
  Box<ArmSet>::fill(object, std::move(arms));
}

py::object prepare(Ranking self, py::handle arms) {
  const Features rows = self.features(arms, "arms", 2);
  raise_unless_ok(Rows(rows).check_dim("arms", self.layout().dim));
  const py::object prepared = own(PyType_GenericNew(Box<ArmSet>::type, nullptr, nullptr));
  fill(prepared, rows);
  return prepared;
}

Array<double> scores(Ranking self, py::handle arms) {
  const Features rows = self.features(arms, "arms", 2);
  Array<double> scores(rows.count());
  self.decide(rows.count(), [&, out = scores.mutable_data()](const DenseRanker& bandit, Scratch& scratch) {
    return bandit.scores(scratch, rows, out);
  });
  return scores;
}

// `stakes` are one or none.
template <class AnySelf, class... SomeStakes>
Array<Index> rank_rows(AnySelf self, Rows rows, py::handle k, py::handle mask, const SomeStakes&... stakes) {
  const MaskArgument allowed(mask, rows.count());
  Index count = std::min<Index>(to_integer(k, "k"), rows.count());
  std::vector<Index> best(std::max<Index>(count, 0));
  self.decide(rows.count(), [&](const auto& bandit, Scratch& scratch) {
    return bandit.rank(scratch, rows, count, best.data(), allowed, stakes...);
  });
  return Array<Index>(count, best.data());
}

Array<Index> rank(Ranking self, py::handle arms, py::handle k, py::handle mask) {
  return rank_rows(self, self.features(arms, "arms", 2), k, mask);
}

Array<Index> rank_by_worth(Choosing self, py::handle arms, py::handle k, py::handle mask, py::handle values,
                           py::handle costs) {
  const Features rows = self.features(arms, "arms", 2);
  return rank_rows(self, rows, k, mask, StakesArgument(values, costs, rows.count()));
}

py::int_ select(Choosing self, py::handle arms, py::handle mask, py::handle values, py::handle costs) {
  const Features rows = self.features(arms, "arms", 2);
  const StakesArgument stakes(values, costs, rows.count());
  const MaskArgument allowed(mask, rows.count());
  Index arm = 0;
  self.decide(rows.count(), [&](const Policy& bandit, Scratch& scratch) {
    return bandit.select(scratch, rows, arm, allowed, stakes);
  });
  return arm;
}

py::tuple sample(Choosing self, py::handle arms, py::handle mask, py::handle values, py::handle costs) {
  const Features rows = self.features(arms, "arms", 2);
  const StakesArgument stakes(values, costs, rows.count());
  const MaskArgument allowed(mask, rows.count());
  Index arm = 0;
  double chance = 0;
  self.decide(rows.count(), self.cost(rows.count() * self.passes_for_probabilities()),
              [&](const Policy& bandit, Scratch& scratch) {
                return bandit.sample(scratch, rows, arm, chance, allowed, stakes);
              });
  return py::make_tuple(arm, chance);
}

py::tuple sample_slate(Choosing self, py::handle arms, py::handle k, py::handle mask, py::handle values,
                       py::handle costs) {
  const Features rows = self.features(arms, "arms", 2);
  const StakesArgument stakes(values, costs, rows.count());
  const MaskArgument allowed(mask, rows.count());
  Slate slate(k, rows.count());
  self.decide(rows.count(), self.cost(rows.count() * self.passes_for_probabilities()) * double(slate.count),
              [&](const Policy& bandit, Scratch& scratch) {
                return slate.sample(bandit, scratch, Rows(rows), allowed, stakes);
              });
  return py::make_tuple(Array<Index>(slate.count, slate.arms.data()), slate.probabilities());
}

Array<double> probabilities(Choosing self, py::handle arms, py::handle mask, py::handle values,
                            py::handle costs) {
  const Features rows = self.features(arms, "arms", 2);
  const StakesArgument stakes(values, costs, rows.count());
  const MaskArgument allowed(mask, rows.count());
  Array<double> chances(rows.count());
  self.decide(rows.count(), self.cost(rows.count() * self.passes_for_probabilities()),
              [&, out = chances.mutable_data()](const Policy& bandit, Scratch& scratch) {
                return bandit.probabilities(scratch, rows, out, allowed, stakes);
              });
  return chances;
}

// A read-only view, which keeps the ArmSet alive.
py::array view_arms(py::handle self) {
  const Rows rows = Box<ArmSet>::open(self);
  py::array view =
      rows.visit([&](const auto* data) { return py::array({rows.count(), rows.dim()}, data, self); });
  view.attr("setflags")("write"_a = false);
  return view;
}

}  // namespace arm_sets

void bind_arms(py::module_& module) {
  Class::holding<ArmSet>(module, "glb_fast._core.ArmSet", "A fixed catalogue of arms, made by `prepare`.")
      .def("__init__",
           [](py::handle, const py::args&) {
             throw py::type_error("an ArmSet is made by a learner's prepare");
           })
      .def("__len__", [](py::handle self) { return Rows(Box<ArmSet>::open(self)).count(); })
      .def("__getitem__",
           [](py::handle self, py::handle index) { return py::object(arm_sets::view_arms(self)[index]); })
      .def("__getstate__", [](py::handle self) { return py::make_tuple(arm_sets::view_arms(self)); })
      .def("__setstate__", [](py::handle self, const py::tuple& state) {
        arm_sets::fill(self, Features(py::object(state[0]), "arms", 2));
      });

  const auto mask = "mask"_a = py::none();
  const auto values = "values"_a = py::none();
  const auto costs = "costs"_a = py::none();
  Class::derived(module, "Ranker", "Dense")
      .def("prepare", arm_sets::prepare, "arms"_a)
      .def("scores", arm_sets::scores, "arms"_a)
      .def("rank", arm_sets::rank, "arms"_a, "k"_a, mask);

  const Class policy = Class::derived(module, "Policy", "Ranker")
                           .def("select", arm_sets::select, "arms"_a, mask, values, costs)
                           .def("sample", arm_sets::sample, "arms"_a, mask, values, costs)
                           .def("sample_slate", arm_sets::sample_slate, "arms"_a, "k"_a, mask, values, costs)
                           .def("rank", arm_sets::rank_by_worth, "arms"_a, "k"_a, mask, values, costs)
                           .def("probabilities", arm_sets::probabilities, "arms"_a, mask, values, costs);
  Shortcut<arm_sets::select, 3>::install(policy, "select", py::none());
  Shortcut<arm_sets::sample, 3>::install(policy, "sample", py::none());
}

}  // namespace glb_fast::python
