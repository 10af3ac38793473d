// RecordBandit
#include "many.hpp"
#include "record_reader.hpp"
#include "shortcut.hpp"

namespace glb_fast::python {
namespace records {

using Bandit = RecordBandit;
using Self = python::Self<Bandit, Kind::records>;

constexpr double kCostOfAPair = 50;  // a search of the table, in multiplications

void make(py::handle self, const Categorical& categorical, py::handle max_memory, const py::dict& options) {
  build(self, std::make_unique<Bandit>(to_options(options),
                                       RecordOptions{categorical, to_integer(max_memory, "max_memory")}));
}

// A bandit that was fitted on a table reads records as it read that. `method` is of its Spelling.
py::object as_fitted(Self self, const char* method, py::handle value) {
  py::object& known = self.handle().spelling;
  if (!known) known = Converters::spelling_in(self.read(std::mem_fn(&Ranker::columns)));
  if (known.is_none() || Box<SharedRecords>::is_one(value)) return py::reinterpret_borrow<py::object>(value);
  return known.attr(method)(value);
}

RecordsArgument read_one(Self self, py::handle value, Side side) {
  const py::object record = as_fitted(self, side == Side::context ? "context" : "action", value);
  return RecordsArgument::one(self.handle().categorical, record, side);
}

RecordsArgument read_many(Self self, py::handle value, Side side, Index most) {
  const py::object records = as_fitted(self, side == Side::context ? "contexts" : "actions", value);
  return RecordsArgument::many(self.handle().categorical, records, side, most);
}

// The arguments of a deciding call.
class Arguments {
 public:
  Arguments(Self self, py::handle context, py::handle actions, py::handle rows = py::none(),
            py::handle allowed = py::none(), py::handle values = py::none(), py::handle costs = py::none())
      : self_(self),
        context_(read_one(self, context, Side::context)),
        actions_(read_many(self, actions, Side::action, limits::kActions)),
        rows_(rows),
        mask_(allowed, count()),
        stakes_(values, costs, count()) {}

  Index count() const noexcept { return actions_->count(); }
  // The actions that the call reads, and that an output has a number for.
  Index outputs() const noexcept { return rows_.count_or(count()); }
  Request request() const noexcept {
    Request request(*context_, *actions_);
    request.candidates = rows_.candidates;
    return request;
  }
  Mask mask() const noexcept { return mask_; }
  Stakes stakes() const noexcept { return stakes_; }

  // work(bandit, scratch, request) returns a Status.
  template <class Work>
  void decide(Work&& work, Index passes = 1) const {
    const double cost = kCostOfAPair * double(actions_->size()) * double(context_->terms(0) + passes);
    self_.decide(count(), cost,
                 [&](const Bandit& bandit, Scratch& scratch) { return work(bandit, scratch, request()); });
  }

 private:
  Self self_;
  RecordsArgument context_, actions_;
  RowsArgument rows_;
  MaskArgument mask_;
  StakesArgument stakes_;
};

py::int_ select(Self self, py::handle context, py::handle actions, py::handle mask, py::handle values,
                py::handle costs, py::handle rows) {
  const Arguments asked(self, context, actions, rows, mask, values, costs);
  Index row = 0;
  asked.decide([&](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.select(scratch, request, row, asked.mask(), asked.stakes());
  });
  return row;
}

py::tuple sample(Self self, py::handle context, py::handle actions, py::handle mask, py::handle values,
                 py::handle costs, py::handle rows) {
  const Arguments asked(self, context, actions, rows, mask, values, costs);
  Index row = 0;
  double chance = 0;
  asked.decide([&](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.sample(scratch, request, row, chance, asked.mask(), asked.stakes());
  });
  return py::make_tuple(row, chance);
}

py::tuple sample_slate(Self self, py::handle context, py::handle actions, py::handle k, py::handle mask,
                       py::handle values, py::handle costs, py::handle rows) {
  const Arguments asked(self, context, actions, rows, mask, values, costs);
  Slate slate(k, asked.count());
  const auto work = [&](const Bandit& bandit, Scratch& scratch, Request request) {
    return slate.sample(bandit, scratch, request, asked.mask(), asked.stakes());
  };
  asked.decide(work, slate.count);
  return py::make_tuple(Array<Index>(slate.count, slate.arms.data()), slate.probabilities());
}

// The rows and their chances, then each action's score and its probability in the first slot.
py::tuple answer(Self self, py::handle context, py::handle actions, py::handle slots, py::handle masks) {
  const Arguments asked(self, context, actions);
  const MaskArgument allowed(masks, to_integer(slots, "slots") * asked.count());
  Slate slate(slots, asked.count());
  raise_unless_ok(check_count("slots", to_integer(slots, "slots"), 1, limits::kSlots));
  Array<double> scores(asked.count());
  Array<double> probabilities(asked.count());
  Answer answer{slate.count, slate.arms.data(), slate.chances.data(), scores.mutable_data(),
                probabilities.mutable_data()};
  const auto work = [&](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.answer(scratch, request, allowed, answer);
  };
  asked.decide(work, slate.count);
  py::list rows;
  py::list chances;
  for (Index slot = 0; slot < answer.slots; ++slot) {
    rows.append(slate.arms[slot]);
    chances.append(slate.chances[slot]);
  }
  return py::make_tuple(rows, chances, scores, probabilities);
}

py::object decide_many(Self self, py::handle contexts, py::handle actions, py::handle masks,
                       py::handle values, py::handle costs, py::handle rows, py::handle threads,
                       bool samples) {
  const auto visitors = read_many(self, contexts, Side::context, limits::kArmsPerCall);
  const PerRequest given(actions);
  Converted<RecordsArgument> offered;
  Restrictions restrictions(masks, values, costs, rows);
  const auto convert = [&](Index first, Index count) {
    offered.fill(given.is_shared(), first, count,
                 [&](Index n) { return read_many(self, given[n], Side::action, limits::kActions); });
    restrictions.convert(first, count, given.is_shared(), [&](Index n) { return offered[n]->count(); });
    SliceSize size{1, 1};
    for (Index n = first; n < first + count; ++n) {
      size.arms = std::max(size.arms, offered[n]->count());
      size.cost_each =
          std::max(size.cost_each, kCostOfAPair * double(offered[n]->size() * visitors->terms(n)));
    }
    return size;
  };
  const auto ask = [&](Index n) {
    return restrictions.ask(n, Request(*visitors, *offered[n]).for_context(n));
  };
  Batch batch(self, visitors->count(), threads, samples);
  batch.run(given.is_shared() ? visitors->count() : RecordsArgument::kSpares - 1, convert,
            [&](const Bandit&, auto&& decide) { return decide(ask); });
  return batch.results();
}

py::tuple pairs(Self self, py::handle context, py::handle actions) {
  const PairCounts counts = count_pairs(Arguments(self, context, actions).request());
  return py::make_tuple(counts.deciding, counts.learning);
}

Array<double> probabilities(Self self, py::handle context, py::handle actions, py::handle mask,
                            py::handle values, py::handle costs, py::handle rows) {
  const Arguments asked(self, context, actions, rows, mask, values, costs);
  Array<double> chances(asked.outputs());
  asked.decide([&, out = chances.mutable_data()](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.probabilities(scratch, request, out, asked.mask(), asked.stakes());
  });
  return chances;
}

Array<Index> rank(Self self, py::handle context, py::handle actions, py::handle k, py::handle mask,
                  py::handle values, py::handle costs, py::handle rows) {
  const Arguments asked(self, context, actions, rows, mask, values, costs);
  Index count = std::min<Index>(to_integer(k, "k"), asked.count());
  std::vector<Index> best(std::max<Index>(count, 0));
  asked.decide([&](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.rank(scratch, request, count, best.data(), asked.mask(), asked.stakes());
  });
  return Array<Index>(count, best.data());
}

Array<double> scores(Self self, py::handle context, py::handle actions, py::handle rows) {
  const Arguments asked(self, context, actions, rows);
  Array<double> scores(asked.outputs());
  asked.decide([out = scores.mutable_data()](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.scores(scratch, request, out);
  });
  return scores;
}

Array<double> predict(Self self, py::handle context, py::handle actions, py::handle rows) {
  const Arguments asked(self, context, actions, rows);
  Array<double> means(asked.outputs());
  asked.decide([out = means.mutable_data()](const Bandit& bandit, Scratch& scratch, Request request) {
    return bandit.predict(scratch, request, out);
  });
  return means;
}

py::tuple interval(Self self, py::handle context, py::handle actions, py::handle rows) {
  const Arguments asked(self, context, actions, rows);
  Array<double> lows(asked.outputs());
  Array<double> highs(asked.outputs());
  asked.decide([low = lows.mutable_data(), high = highs.mutable_data()](const Bandit& bandit,
                                                                        Scratch& scratch, Request request) {
    return bandit.interval(scratch, request, low, high);
  });
  return py::make_tuple(lows, highs);
}

// A frame's column of slots holds floats as soon as one is missing.
Index to_slot(py::handle value, const char* name) {
  if (RecordReader::is_absent(value)) return 0;
  if (PyFloat_Check(value.ptr())) {
    const double slot = PyFloat_AS_DOUBLE(value.ptr());
    if (std::isnan(slot)) return 0;
    if (slot == std::floor(slot) && std::abs(slot) <= limits::kSlots) return Index(slot);
  }
  return to_integer(value, name, "a slot's number or None");
}

void update(Self self, py::handle context, py::handle action, py::handle reward, py::handle weight,
            py::handle slot) {
  const auto shown_to = read_one(self, context, Side::context);
  const auto shown = read_one(self, action, Side::action);
  const double r = to_real(reward, "reward");
  const double w = to_real(weight, "weight");
  self.learn(kCostOfAPair * double(shown_to->terms(0) * shown->terms(0)),
             [&, at = to_slot(slot, "slot")](Bandit& bandit) {
               return bandit.update({*shown_to, *shown}, 0, r, w, at);
             });
}

// It is learned in place, as a copy could take the memory past its limit.
void update_many(Self self, py::handle contexts, py::handle actions, py::handle rewards, py::handle weights,
                 py::handle slots) {
  const Index rows = to_array(rewards, "rewards", 1, "biuf", "real numbers").size();
  raise_unless_ok(check_count("the number of rows", rows, 0, limits::kArmsPerCall));
  const auto read = [&](py::handle value, Side side) {
    return read_many(self, value, side, rows + limits::kActions);
  };
  const auto shown = read(actions, Side::action);
  const auto shown_to = read(contexts.is_none() ? py::list() : contexts, Side::context);
  const Column r(rewards, "rewards", shown->count());
  const Column w = Column::optional(weights, "weights", rows);
  if (!contexts.is_none()) require_length("contexts", shown_to->count(), rows, "row");
  std::vector<Index> places;
  if (!slots.is_none()) {
    require_length("slots", py::len(slots), rows, "row");
    for (const py::handle slot : slots) places.push_back(to_slot(slot, "each of slots"));
    require_length("slots", Index(places.size()), rows, "row");
  }
  const double cost = kCostOfAPair * double(shown_to->size() + rows) * double(shown->terms(0));
  self.learn(cost, [&](Bandit& bandit) {
    return bandit.update_many(*shown_to, *shown, r, w, places.empty() ? nullptr : places.data());
  });
}

// A name that came from C may not be UTF-8.
py::object to_name(const std::optional<std::string>& name) {
  return name ? own(PyUnicode_DecodeUTF8(name->data(), name->size(), "backslashreplace")) : py::none();
}

py::dict to_dict(const std::vector<Share>& shares) {
  py::dict dict;
  for (const Share& share : shares)
    dict[py::make_tuple(to_name(share.context_field), to_name(share.action_field))] = share.value;
  return dict;
}

py::dict explain(Self self, py::handle context, py::handle action) {
  const auto shown_to = read_one(self, context, Side::context);
  const auto shown = read_one(self, action, Side::action);
  return to_dict(self.read([&](const Bandit& bandit) { return bandit.explain({*shown_to, *shown}, 0); }));
}

py::dict importance(Self self) { return to_dict(self.hold(Gil::kLong, std::mem_fn(&Bandit::importance))); }

void erase(Self self, py::handle contexts) {
  const auto values = read_many(self, contexts, Side::context, limits::kActions);
  self.write(Gil::kLong, [&](Bandit& bandit) { bandit.engine().erase(*values); });
}

py::tuple categorical(Self self) {
  py::list names;
  for (const std::string& name : *self.handle().categorical) names.append(to_name(name));
  return names;
}

std::int64_t max_memory(Self self) {
  return self.read([](const Bandit& bandit) { return bandit.summary().max_memory; });
}

}  // namespace records

void bind_records(py::module_& module) {
  const auto context = "context"_a;
  const auto actions = "actions"_a;
  const auto mask = "mask"_a = py::none();
  const auto values = "values"_a = py::none();
  const auto costs = "costs"_a = py::none();
  const auto rows = "rows"_a = py::none();
  const Class cls =
      Class::derived(module, "RecordBandit", "Learner")
          .def("__init__", records::make)
          .property("categorical", records::categorical)
          .property("max_memory", records::max_memory)
          .property("table_load",
                    [](records::Self self) { return self.read(std::mem_fn(&RecordBandit::table_load)); })
          .def("select", records::select, context, actions, mask, values, costs, rows)
          .def("sample", records::sample, context, actions, mask, values, costs, rows)
          .def("sample_slate", records::sample_slate, context, actions, "k"_a, mask, values, costs, rows)
          .def("probabilities", records::probabilities, context, actions, mask, values, costs, rows)
          .def("_answer", records::answer, context, actions, "slots"_a, "masks"_a)
          .def("_decide_many", records::decide_many)
          .def("_erase", records::erase)
          .def("count_pairs", records::pairs, context, actions)
          .def("rank", records::rank, context, actions, "k"_a, mask, values, costs, rows)
          .def("scores", records::scores, context, actions, rows)
          .def("predict", records::predict, context, actions, rows)
          .def("interval", records::interval, context, actions, rows)
          .def("update", records::update, context, "action"_a, "reward"_a, "weight"_a = 1.0,
               "slot"_a = py::none())
          .def("update_many", records::update_many, "contexts"_a, actions, "rewards"_a,
               "weights"_a = py::none(), "slots"_a = py::none())
          .def("explain", records::explain, context, "action"_a)
          .def("importance", records::importance);
  Shortcut<records::select, 4>::install(cls, "select", py::none());
  Shortcut<records::sample, 4>::install(cls, "sample", py::none());
  Shortcut<records::update, 2>::install(cls, "update", py::float_(1.0), py::none());
}

}  // namespace glb_fast::python
