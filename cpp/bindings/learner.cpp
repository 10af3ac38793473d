// What every learner offers: its state, and the options that can change.
#include "handle.hpp"

namespace glb_fast::python {
namespace learner {

using Any = Self<Ranker>;
using Dense =
    Self<DenseRanker, Kind::shared, Kind::contextual, Kind::dueling, Kind::multinomial, Kind::assortment>;

// A getter from a quick, const method.
template <class Read>
auto quick(Read read) {
  return
      [read](Any self) { return self.read([&](const Ranker& bandit) { return std::invoke(read, bandit); }); };
}

template <class Field>
auto option(Field Options::* field) {
  return quick([field](const Ranker& bandit) { return bandit.options().*field; });
}

// Work that gives read(bandit, model) for every model, one after the other.
template <class Read>
auto for_each_model(Read read) {
  return [read](const DenseRanker& bandit) {
    std::vector<double> values;
    for (Index model = 0; model < bandit.models(); ++model) {
      const auto part = read(bandit, model);
      values.insert(values.end(), part.data(), part.data() + part.size());
    }
    return values;
  };
}

// Parts of this shape, along a first axis if there is one for each arm.
py::object stack(Dense self, const std::vector<double>& values, py::list shape) {
  if (self.layout().kind == Kind::contextual) shape.insert(0, -1);
  if (shape.empty()) return py::float_(values[0]);
  return to_numpy(values.data(), {Index(values.size())}).attr("reshape")(shape);
}

py::object theta(Dense self) {
  const Layout& layout = self.layout();
  const py::tuple blocks = py::make_tuple(layout.blocks(), layout.dim);
  const py::tuple whole = py::make_tuple(layout.coefficients());
  return stack(self, self.read(for_each_model(std::mem_fn(&DenseRanker::theta))),
               layout.kind == Kind::multinomial ? blocks : whole);
}

py::object precision(Dense self) {
  const Index size = self.layout().coefficients();
  return stack(self,
               self.hold(self.cost_per_model(size), for_each_model(std::mem_fn(&DenseRanker::precision))),
               py::make_tuple(size, size));
}

py::object radius(Dense self) {
  const auto read = [](const DenseRanker& bandit, Index model) { return std::array{bandit.radius(model)}; };
  return stack(self, self.read(for_each_model(read)), py::list());
}

py::dict options(Any self) {
  py::dict keywords = to_keywords(quick(&Ranker::options)(self));
  keywords.attr("pop")("family");
  return keywords;
}

void set_metadata(Any self, py::handle text) {
  if (!py::isinstance<py::str>(text))
    throw py::type_error(format("metadata must be a str, got {}", type_name(text)));
  const std::string bytes = py::reinterpret_borrow<py::str>(text);
  self.write(0, [&](Ranker& bandit) { bandit.set_metadata(bytes); });
}

void set_columns(Any self, const std::string& text) {
  self.write(0, [&](Ranker& bandit) { bandit.set_columns(text); });
  self.handle().spelling = py::object();
}

void set_seen(Any self, const std::string& text) {
  self.write(0, [&](Ranker& bandit) { bandit.set_seen(text); });
}

auto setter(void (Ranker::*set)(double), const char* name) {
  return [=](Any self, py::handle value) {
    self.write(0, [set, number = to_real(value, name)](Ranker& bandit) { (bandit.*set)(number); });
  };
}

void set_half_life(Any self, py::handle value) {
  const auto half_life = value.is_none() ? std::nullopt : std::optional(to_real(value, "half_life"));
  const double cost = self.handle().layout ? self.cost_per_model(self.layout().coefficients()) : 0;
  self.write(cost, [&](Ranker& bandit) {
    bandit.set_half_life(half_life);
    self.handle().forgets = half_life.has_value();
  });
}

void reseed(Any self, py::handle seed) {
  self.write(0, [seed = to_seed(seed)](Ranker& bandit) { bandit.reseed(seed); });
  self.handle().pool.drop_spares();
}

}  // namespace learner

void bind_learner(py::module_& module) {
  using namespace learner;
  Class::holding<Handle>(module, "glb_fast._core.Learner", "The state of any learner.")
      .property("_built", [](py::handle self) { return Box<Handle>::slot(self) != nullptr; })
      .property("_columns", quick(&Ranker::columns), set_columns)
      .property("_seen", quick(&Ranker::seen), set_seen)
      .property("rounds", quick(&Ranker::rounds))
      .property("changes", quick(&Ranker::changes))
      .property("alarms", quick(&Ranker::alarms))
      .property("guaranteed", quick(&Ranker::guaranteed))
      .property("metadata", quick(&Ranker::metadata), set_metadata)
      .property("family", [](Any self) { return value_names(Family{})[int(option(&Options::family)(self))]; })
      .property("options", options)
      .property("epsilon", option(&Options::epsilon), setter(&Ranker::set_epsilon, "epsilon"))
      .property("confidence_scale", option(&Options::confidence_scale),
                setter(&Ranker::set_confidence_scale, "confidence_scale"))
      .property("half_life", option(&Options::half_life), set_half_life)
      .def("reseed", reseed, "seed"_a = py::none());
  Class::derived(module, "Dense", "Learner")
      .property("dim", [](Dense self) { return self.layout().dim; })
      .property("theta", theta)
      .property("precision", precision)
      .property("radius", radius);
}

}  // namespace glb_fast::python
