// ContextualBandit. Labels become positions, and positions labels, under the same lock as the call itself.
#include "labels.hpp"
#include "many.hpp"
#include "shortcut.hpp"

namespace glb_fast::python {
namespace contextual {

using Bandit = ContextualBandit;
using Self = python::Self<Bandit, Kind::contextual>;

Index to_landmarks(py::handle value) {
  constexpr const char* kWanted = "a count, such as 128, or None";
  if (value.is_none()) return 0;
  if (is_bool(value)) throw py::type_error(format("landmarks must be {}, got {}", kWanted, value));
  const Index count = to_integer(value, "landmarks", kWanted);
  raise_unless_ok(check_count("landmarks", count, 1, limits::kLandmarks));
  return count;
}

EIGEN_ALWAYS_INLINE Features to_context(Self self, py::handle value) {
  return value.is_none() && self.layout().dim == 0 ? Features::empty(1) : self.features(value, "context", 1);
}

// With a dim of 0, a list of None will do.
Features to_contexts(Self self, py::handle value) {
  const bool nones = self.layout().dim == 0 && PyList_Check(value.ptr()) &&
                     std::all_of(value.begin(), value.end(), std::mem_fn(&py::handle::is_none));
  return nones ? Features::empty(py::len(value)) : self.batch(value, "contexts");
}

void make(py::handle self, py::handle dim, py::handle arms, py::handle intercept, py::handle landmarks,
          const py::dict& options) {
  const bool with_intercept = *Array<bool>(to_array(intercept, "intercept", 0, "b", "a bool")).data();
  Labels labels = is_iterable(arms) ? Labels(to_labels(arms, "arms"))
                                    : Labels(to_integer(arms, "arms", "a count or a list of labels"));
  build(self, std::make_unique<Bandit>(to_integer(dim, "dim"), std::move(labels), to_options(options),
                                       with_intercept, to_landmarks(landmarks)));
}

// For an object that is not built yet.
void make_wider(py::handle self, Self narrow, Index dim, const std::vector<Index>& places) {
  build(self, narrow.hold(Gil::kLong, [&](const Bandit& bandit) { return bandit.widened(dim, places); }));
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

py::object select(Self self, py::handle context, py::handle among, py::handle values, py::handle costs) {
  const Features row = to_context(self, context);
  LabelOffer offer(among, values, costs);
  static thread_local Label label;  // keeps its memory from call to call
  decide(self, [&](const Bandit& bandit, Scratch& scratch) {
    Index arm = 0;
    const auto [mask, stakes] = offer.resolve(bandit);
    const Status status = bandit.select(scratch, Rows(row), arm, mask, stakes);
    label = bandit.labels().all()[arm];
    return status;
  });
  return py::cast(label);
}

py::tuple sample(Self self, py::handle context, py::handle among, py::handle values, py::handle costs) {
  const Features row = to_context(self, context);
  LabelOffer offer(among, values, costs);
  std::pair<Label, double> choice;
  const auto work = [&](const Bandit& bandit, Scratch& scratch) {
    Index arm = 0;
    const auto [mask, stakes] = offer.resolve(bandit);
    const Status status = bandit.sample(scratch, Rows(row), arm, choice.second, mask, stakes);
    choice.first = bandit.labels().all()[arm];
    return status;
  };
  decide(self, work, self.passes_for_probabilities());
  return py::make_tuple(choice.first, choice.second);
}

py::tuple sample_slate(Self self, py::handle context, py::handle k, py::handle among, py::handle values,
                       py::handle costs) {
  const Features row = to_context(self, context);
  LabelOffer offer(among, values, costs);
  Slate slate(k, limits::kContextualArms);
  std::vector<Label> labels;
  const auto work = [&](const Bandit& bandit, Scratch& scratch) {
    const auto [mask, stakes] = offer.resolve(bandit);
    GLB_FAST_TRY(slate.sample(bandit, scratch, Rows(row), mask, stakes));
    for (Index slot = 0; slot < slate.count; ++slot)
      labels.push_back(bandit.labels().all()[slate.arms[slot]]);
    return Status{};
  };
  decide(self, work, self.passes_for_probabilities() * Index(slate.arms.size()));
  return py::make_tuple(labels, slate.probabilities());
}

template <bool kSamples>
py::object many(Self self, py::handle contexts, py::handle among, py::handle values, py::handle costs,
                py::handle threads) {
  LabelOffer offer(among, values, costs);
  const Features features = to_contexts(self, contexts);
  const Rows rows = features;
  raise_unless_ok(rows.check("contexts", rows.dim()));
  self.read([&](const Bandit& bandit) { offer.resolve(bandit); });  // to refuse it in an empty batch too

  std::vector<Label> labels;
  Index slice_end = 0;
  const auto convert = [&](Index first, Index count) {
    slice_end = first + count;
    return SliceSize{0, self.cost_per_model(kSamples ? self.passes_for_probabilities() : 1)};
  };
  Batch batch(self, rows.count(), threads, kSamples);
  batch.run(rows.count(), convert, [&](const Bandit& bandit, auto&& decide) {
    const std::pair<Mask, Stakes> allowed = offer.resolve(bandit);
    GLB_FAST_TRY(decide([&](Index n) { return Question<Offer>{rows[n], allowed.first, allowed.second}; }));
    for (auto n = Index(labels.size()); n < slice_end; ++n)
      labels.push_back(bandit.labels().all()[batch.arms()[n]]);
    return Status{};
  });
  return batch.results(py::cast(labels));
}

// In slices, between which updates and Ctrl-C get their turn.
Array<double> predict_many(Self self, py::handle contexts) {
  const Features features = to_contexts(self, contexts);
  const Rows rows = features;
  raise_unless_ok(rows.check("contexts", rows.dim()));
  const std::vector<Label> arms = self.read([](const Bandit& bandit) { return bandit.labels().all(); });
  const auto count = Index(arms.size());
  const auto cost_each = double(count * (self.layout().width() + 8)) + self.cost(self.layout().landmarks > 0);
  const Index slice = 1 + Index(Self::kCostBetweenSignalChecks / cost_each);
  Array<double> means({rows.count(), count});
  for (Index first = 0; first < rows.count(); first += slice) {
    const Index size = std::min(slice, rows.count() - first);
    const Rows some = rows[first].visit([&](const auto* data) { return Rows(data, size, rows.dim()); });
    self.decide(0, cost_each * double(size),
                [&, out = means.mutable_data()](const Bandit& bandit, Scratch& scratch) {
                  if (arms != bandit.labels().all())
                    throw std::runtime_error("the arms changed during predict_many");
                  return bandit.predict_many(scratch, some, out + first * count);
                });
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return means;
}

std::vector<Label> rank(Self self, py::handle context, py::handle k, py::handle among, py::handle values,
                        py::handle costs) {
  const Features row = to_context(self, context);
  LabelOffer offer(among, values, costs);
  Index count = to_integer(k, "k");
  std::vector<Label> labels;
  decide(self, [&](const Bandit& bandit, Scratch& scratch) {
    std::vector<Index> arms(bandit.models());
    const auto [mask, stakes] = offer.resolve(bandit);
    GLB_FAST_TRY(bandit.rank(scratch, Rows(row), count, arms.data(), mask, stakes));
    for (Index place = 0; place < count; ++place) labels.push_back(bandit.labels().all()[arms[place]]);
    return Status{};
  });
  return labels;
}

Array<double> probabilities(Self self, py::handle context, py::handle among, py::handle values,
                            py::handle costs) {
  const Features row = to_context(self, context);
  LabelOffer offer(among, values, costs);
  return for_each_arm(
      self, 1,
      [&](const Bandit& bandit, Scratch& scratch, double* out) {
        const auto [mask, stakes] = offer.resolve(bandit);
        return bandit.probabilities(scratch, Rows(row), out, mask, stakes);
      },
      self.passes_for_probabilities());
}

Array<double> scores(Self self, py::handle context) {
  const Features row = to_context(self, context);
  return for_each_arm(self, 1, [&](const Bandit& bandit, Scratch& scratch, double* out) {
    return bandit.scores(scratch, Rows(row), out);
  });
}

Array<double> predict(Self self, py::handle context) {
  const Features row = to_context(self, context);
  return for_each_arm(self, 1, [&](const Bandit& bandit, Scratch& scratch, double* out) {
    return bandit.predict(scratch, Rows(row), out);
  });
}

py::tuple interval(Self self, py::handle context) {
  const Features row = to_context(self, context);
  return for_each_arm(self, 2, [&](const Bandit& bandit, Scratch& scratch, double* out) {
    return bandit.interval(scratch, Rows(row), out, out + bandit.models());
  });
}

void update(Self self, py::handle context, py::handle arm, py::handle reward, py::handle weight) {
  const Features row = to_context(self, context);
  const Label label = to_label(arm);
  const double r = to_real(reward, "reward");
  const double w = to_real(weight, "weight");
  self.learn([&](Bandit& bandit) { return bandit.update(row, position_of(label, bandit), r, w); });
  self.remember_names(context);
}

void update_many(Self self, py::handle contexts, py::handle arms, py::handle rewards, py::handle weights) {
  const Features rows = contexts.is_none() && self.layout().dim == 0
                            ? Features::empty(to_reals(rewards, "rewards", 1).size())
                            : to_contexts(self, contexts);
  const std::vector<Label> labels = to_labels(arms, "arms", rows.count() + limits::kContextualArms);
  require_length("arms", Index(labels.size()), rows.count(), "row");
  const Column r(rewards, "rewards", rows.count());
  const Column w = Column::optional(weights, "weights", rows.count());
  self.learn_batch(rows.count(), [&](Bandit& bandit, const Interrupt& interrupt) {
    std::vector<Index> positions(labels.size());
    for (Index n = 0; n < rows.count(); ++n) positions[n] = position_of(labels[n], bandit, n);
    return bandit.update_many(rows, positions.data(), r, w, interrupt);
  });
  self.remember_names(contexts);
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

Array<std::int64_t> counts(Self self) {
  std::vector<std::int64_t> counts;
  self.read([&](const Bandit& bandit) {
    for (Index arm = 0; arm < bandit.models(); ++arm) counts.push_back(bandit.count(arm));
  });
  return Array<std::int64_t>(Index(counts.size()), counts.data());
}

std::optional<Index> landmarks(Self self) {
  return self.layout().landmarks > 0 ? std::optional(self.layout().landmarks) : std::nullopt;
}

}  // namespace contextual

void bind_contextual(py::module_& module) {
  const auto among = "among"_a = py::none();
  const auto values = "values"_a = py::none();
  const auto costs = "costs"_a = py::none();
  const Class cls =
      Class::derived(module, "ContextualBandit", "Dense")
          .def("__init__", contextual::make)
          .property("arms", contextual::arms)
          .property("counts", contextual::counts)
          .property("landmarks", contextual::landmarks)
          .property("intercept", [](contextual::Self self) { return self.layout().intercept; })
          .def("select", contextual::select, "context"_a, among, values, costs)
          .def("select_many", contextual::many<false>, "contexts"_a, among, values, costs, "threads"_a = 1)
          .def("sample_many", contextual::many<true>, "contexts"_a, among, values, costs, "threads"_a = 1)
          .def("sample", contextual::sample, "context"_a, among, values, costs)
          .def("sample_slate", contextual::sample_slate, "context"_a, "k"_a, among, values, costs)
          .def("probabilities", contextual::probabilities, "context"_a, among, values, costs)
          .def("rank", contextual::rank, "context"_a, "k"_a, among, values, costs)
          .def("scores", contextual::scores, "context"_a)
          .def("predict", contextual::predict, "context"_a)
          .def("_widen", contextual::make_wider)
          .def("predict_many", contextual::predict_many, "contexts"_a)
          .def("interval", contextual::interval, "context"_a)
          .def("update", contextual::update, "context"_a, "arm"_a, "reward"_a, "weight"_a = 1.0)
          .def("update_many", contextual::update_many, "contexts"_a, "arms"_a, "rewards"_a,
               "weights"_a = py::none())
          .def("add_arm", contextual::add_arm, "arm"_a)
          .def("remove_arm", contextual::remove_arm, "arm"_a);
  Shortcut<contextual::select, 3>::install(cls, "select", py::none());
  Shortcut<contextual::sample, 3>::install(cls, "sample", py::none());
  Shortcut<contextual::update>::install(cls, "update", py::float_(1.0));
}

}  // namespace glb_fast::python
