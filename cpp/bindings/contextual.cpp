// ContextualBandit. Labels become positions, and positions labels, under the same lock as the call itself.
#include "labels.hpp"
#include "shortcut.hpp"

namespace glb_fast::python {
namespace contextual {

using Bandit = ContextualBandit;
using Self = python::Self<Bandit, Kind::contextual>;

void make(py::handle self, py::handle dim, py::handle arms, py::handle intercept, const py::dict& options) {
  const bool with_intercept = *Array<bool>(to_array(intercept, "intercept", 0, "b", "a bool")).data();
  Labels labels = is_iterable(arms) ? Labels(to_labels(arms, "arms"))
                                    : Labels(to_integer(arms, "arms", "a count or a list of labels"));
  build(self, std::make_unique<Bandit>(to_integer(dim, "dim"), std::move(labels), to_options(options),
                                       with_intercept));
}

// Runs work(bandit, scratch), which returns a Status, as one decision.
template <class Work>
EIGEN_ALWAYS_INLINE void decide(Self self, Work&& work, Index passes = 1) {
  self.decide(0, self.cost_per_model(passes), work);
}

// The numbers that write(bandit, scratch, out) leaves in `out`, which has `columns` of them for each arm.
template <class Write>
Array<double> for_each_arm(Self self, Index columns, Write&& write, Index passes = 1) {
  std::vector<double> values;
  const auto work = [&](const Bandit& bandit, Scratch& scratch) {
    values.resize(columns * bandit.models());
    return write(bandit, scratch, values.data());
  };
  decide(self, work, passes);
  const auto size = Index(values.size());
  return to_numpy(values.data(), columns == 1 ? std::vector{size} : std::vector{columns, size / columns});
}

py::object select(Self self, py::handle context, py::handle among) {
  const Features row(context, "context", 1);
  Among allowed(among);
  static thread_local Label label;  // keeps its memory from call to call
  decide(self, [&](const Bandit& bandit, Scratch& scratch) {
    Index arm = 0;
    const Status status = bandit.select(scratch, row, arm, allowed.mask(bandit));
    label = bandit.labels().all()[arm];
    return status;
  });
  return py::cast(label);
}

py::tuple sample(Self self, py::handle context, py::handle among) {
  const Features row(context, "context", 1);
  Among allowed(among);
  std::pair<Label, double> choice;
  const auto work = [&](const Bandit& bandit, Scratch& scratch) {
    Index arm = 0;
    const Status status = bandit.sample(scratch, row, arm, choice.second, allowed.mask(bandit));
    choice.first = bandit.labels().all()[arm];
    return status;
  };
  decide(self, work, self.passes_for_probabilities());
  return py::make_tuple(choice.first, choice.second);
}

// In slices, between which updates and Ctrl-C get their turn.
std::vector<Label> select_many(Self self, py::handle contexts, py::handle among) {
  const Features features = Features::batch(contexts, "contexts", self.layout().dim);
  const Rows rows = features;
  raise_unless_ok(rows.check("contexts", rows.dim()));
  Among allowed(among);
  const Index slice = 1 + Index(Self::kCostBetweenSignalChecks / self.cost_per_model());
  std::vector<Label> labels;
  do {
    const auto first = Index(labels.size()), count = std::min(slice, rows.count() - first);
    const auto work = [&](const Bandit& bandit, Scratch& scratch) {
      const Mask mask = allowed.mask(bandit);
      for (Index n = first, arm = 0; n < first + count; ++n) {
        GLB_FAST_TRY(bandit.select(scratch, rows[n], arm, mask));
        labels.push_back(bandit.labels().all()[arm]);
      }
      return Status{};
    };
    decide(self, work, count);
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  } while (Index(labels.size()) < rows.count());
  return labels;
}

std::vector<Label> rank(Self self, py::handle context, py::handle k, py::handle among) {
  const Features row(context, "context", 1);
  Among allowed(among);
  Index count = to_integer(k, "k");
  std::vector<Label> labels;
  decide(self, [&](const Bandit& bandit, Scratch& scratch) {
    std::vector<Index> arms(bandit.models());
    GLB_FAST_TRY(bandit.rank(scratch, row, count, arms.data(), allowed.mask(bandit)));
    for (Index place = 0; place < count; ++place) labels.push_back(bandit.labels().all()[arms[place]]);
    return Status{};
  });
  return labels;
}

Array<double> probabilities(Self self, py::handle context, py::handle among) {
  const Features row(context, "context", 1);
  Among allowed(among);
  return for_each_arm(
      self, 1,
      [&](const Bandit& bandit, Scratch& scratch, double* out) {
        return bandit.probabilities(scratch, row, out, allowed.mask(bandit));
      },
      self.passes_for_probabilities());
}

Array<double> scores(Self self, py::handle context) {
  const Features row(context, "context", 1);
  return for_each_arm(self, 1, [&](const Bandit& bandit, Scratch& scratch, double* out) {
    return bandit.scores(scratch, row, out);
  });
}

Array<double> predict(Self self, py::handle context) {
  const Features row(context, "context", 1);
  return for_each_arm(self, 1, [&](const Bandit& bandit, Scratch& scratch, double* out) {
    return bandit.predict(scratch, row, out);
  });
}

py::tuple interval(Self self, py::handle context) {
  const Features row(context, "context", 1);
  return for_each_arm(self, 2, [&](const Bandit& bandit, Scratch& scratch, double* out) {
    return bandit.interval(scratch, row, out, out + bandit.models());
  });
}

void update(Self self, py::handle context, py::handle arm, py::handle reward, py::handle weight) {
  const Features row(context, "context", 1);
  const Label label = to_label(arm);
  const double r = to_real(reward, "reward"), w = to_real(weight, "weight");
  self.learn([&](Bandit& bandit) { return bandit.update(row, position_of(label, bandit), r, w); });
}

void update_many(Self self, py::handle contexts, py::handle arms, py::handle rewards, py::handle weights) {
  const Features rows = Features::batch(contexts, "contexts", self.layout().dim);
  const std::vector<Label> labels = to_labels(arms, "arms", rows.count() + limits::kContextualArms);
  require_length("arms", Index(labels.size()), rows.count(), "row");
  const Column r(rewards, "rewards", rows.count()), w = Column::optional(weights, "weights", rows.count());
  self.learn_batch(rows.count(), [&](Bandit& bandit, const Interrupt& interrupt) {
    std::vector<Index> positions(labels.size());
    for (Index n = 0; n < rows.count(); ++n) positions[n] = position_of(labels[n], bandit, n);
    return bandit.update_many(rows, positions.data(), r, w, interrupt);
  });
}

void add_arm(Self self, py::handle arm) {
  self.write(self.cost(1), [&, label = to_label(arm)](Bandit& bandit) {
    bandit.add_arm(label);
    self.handle().models = bandit.models();
  });
}

void remove_arm(Self self, py::handle arm) {
  self.write(self.cost(1), [&, label = to_label(arm)](Bandit& bandit) {
    bandit.remove_arm(position_of(label, bandit));
    self.handle().models = bandit.models();
  });
}

std::vector<Label> arms(Self self) {
  return self.read([](const Bandit& bandit) { return bandit.labels().all(); });
}

}  // namespace contextual

void bind_contextual(py::module_& module) {
  const auto among = "among"_a = py::none();
  const Class cls = Class::derived(module, "ContextualBandit", "Learner")
                        .def("__init__", contextual::make)
                        .property("arms", contextual::arms)
                        .property("intercept", [](contextual::Self self) { return self.layout().intercept; })
                        .def("select", contextual::select, "context"_a, among)
                        .def("select_many", contextual::select_many, "contexts"_a, among)
                        .def("sample", contextual::sample, "context"_a, among)
                        .def("probabilities", contextual::probabilities, "context"_a, among)
                        .def("rank", contextual::rank, "context"_a, "k"_a, among)
                        .def("scores", contextual::scores, "context"_a)
                        .def("predict", contextual::predict, "context"_a)
                        .def("interval", contextual::interval, "context"_a)
                        .def("update", contextual::update, "context"_a, "arm"_a, "reward"_a, "weight"_a = 1.0)
                        .def("update_many", contextual::update_many, "contexts"_a, "arms"_a, "rewards"_a,
                             "weights"_a = py::none())
                        .def("add_arm", contextual::add_arm, "arm"_a)
                        .def("remove_arm", contextual::remove_arm, "arm"_a);
  Shortcut<contextual::select>::install(cls, "select", py::none());
  Shortcut<contextual::sample>::install(cls, "sample", py::none());
  Shortcut<contextual::update>::install(cls, "update", py::float_(1.0));
}

}  // namespace glb_fast::python
