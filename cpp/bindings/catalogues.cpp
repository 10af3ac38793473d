// ArmSet and Catalogue: prepared arms and actions, which can be changed in place.
#include "handle.hpp"
#include "record_reader.hpp"

namespace glb_fast::python {
namespace catalogues {

// A bool would pass for row 0 or 1.
Index to_row(py::handle row) {
  if (is_bool(row)) throw py::type_error("row must be a row number, got a bool");
  return to_integer(row, "row", "a row number");
}

void make_arms(py::handle self, Rows given) {
  std::unique_ptr<SharedArms> made;
  {
    const Gil released(Gil::kLong);
    ArmSet copy(given);
    const Offer offer = given;
    for (Index row = 0; offer.present && row < offer.count(); ++row) {
      if (!offer.present[row]) copy.remove(row);
    }
    made = std::make_unique<SharedArms>(std::move(copy));
  }
  Box<SharedArms>::fill(self, std::move(made));
}

// A copy, as a view would dangle after a change. What NumPy would have made a view of is read-only, since
// writing to it would not change the catalogue.
py::object read_arms(py::handle self, py::handle index) {
  const auto arms = Box<SharedArms>::open(self).read();
  const Rows rows = *arms;
  const bool is_one_row =
      PyLong_CheckExact(index.ptr()) && index >= py::int_(0) && index < py::int_(rows.count());
  py::object part = rows.visit([&](const auto* data) -> py::object {
    if (is_one_row) return py::array(rows.dim(), data + index.cast<Index>() * rows.dim(), self);
    return py::array({rows.count(), rows.dim()}, data, self)[index];
  });
  if (!py::isinstance<py::array>(part)) return part;
  const auto* const first = rows.visit([](const auto* data) { return reinterpret_cast<const char*>(data); });
  const py::array array = part;
  const auto* const at = static_cast<const char*>(array.data());
  if (at < first || at >= first + rows.count() * rows.dim() * array.itemsize()) return part;
  part = part.attr("copy")();
  part.attr("setflags")(false);
  return part;
}

std::vector<Index> removed_rows(Mask present, Index count) {
  std::vector<Index> rows;
  for (Index row = 0; present && row < count; ++row) {
    if (!present[row]) rows.push_back(row);
  }
  return rows;
}

std::vector<Index> removed_arms(py::handle self) {
  const auto arms = Box<SharedArms>::open(self).read();
  return removed_rows(Offer(*arms).present, arms->count());
}

py::tuple state_of_arms(py::handle self) {
  return py::make_tuple(read_arms(self, py::ellipsis()), removed_arms(self));
}

void restore_arms(py::handle self, const py::tuple& state) {
  make_arms(self, Features(py::object(state[0]), "arms", 2));
  if (state.size() < 2) return;  // from before rows could be removed
  for (const Index row : state[1].cast<std::vector<Index>>()) Box<SharedArms>::open(self).write().remove(row);
}

void append_arms(py::handle self, py::handle arms) {
  SharedArms& catalogue = Box<SharedArms>::open(self);
  const Features rows = Features::batch(arms, "arms", Rows(*catalogue.read()).dim());
  catalogue.write().append(rows);
}

void replace_arm(py::handle self, py::handle row, py::handle arm) {
  const Features features(arm, "arm", 1);
  const Index at = to_row(row);
  Box<SharedArms>::open(self).write().replace(at, features);
}

template <class Shared>
void remove_row(py::handle self, py::handle row) {
  const Index at = to_row(row);
  Box<Shared>::open(self).write().remove(at);
}

void make_actions(py::handle self, py::handle actions, const Categorical& categorical) {
  Records catalogue(std::make_shared<const Categorical>(categorical), 0);
  RecordReader(catalogue, "actions").read_many(actions, Side::action, limits::kActions);
  Box<SharedRecords>::fill(self, std::make_unique<SharedRecords>(std::move(catalogue)));
}

void append_actions(py::handle self, py::handle actions) {
  const auto added = Box<SharedRecords>::open(actions).read();
  Box<SharedRecords>::open(self).write().append(*added);
}

void replace_action(py::handle self, py::handle row, py::handle action) {
  const Index at = to_row(row);
  const auto replacement = Box<SharedRecords>::open(action).read();
  Box<SharedRecords>::open(self).write().replace(at, *replacement);
}

std::vector<Index> removed_actions(py::handle self) {
  const auto actions = Box<SharedRecords>::open(self).read();
  return removed_rows(actions->present(), actions->count());
}

}  // namespace catalogues

void bind_catalogues(py::module_& module) {
  using namespace catalogues;
  Class::holding<SharedArms>(module, "glb_fast._core.ArmSet", "A catalogue of arms, made by `prepare`.")
      .def("__init__",
           [](py::handle, const py::args&) {
             throw py::type_error("an ArmSet is made by a learner's prepare");
           })
      .def("__len__", [](py::handle self) { return Box<SharedArms>::open(self).read()->count(); })
      .def("__getitem__", read_arms)
      .def("__getstate__", state_of_arms)
      .def("__setstate__", restore_arms)
      .def("append", append_arms, "arms"_a)
      .def("replace", replace_arm, "row"_a, "arm"_a)
      .def("remove", remove_row<SharedArms>, "row"_a)
      .property("removed", removed_arms);

  Class::holding<SharedRecords>(module, "glb_fast._core.Catalogue", "Actions that are encoded once.")
      .def("__init__", make_actions)
      .def("_append", append_actions)
      .def("_replace", replace_action)
      .def("remove", remove_row<SharedRecords>, "row"_a)
      .property("removed", removed_actions);
}

py::object prepare_arms(Rows arms) {
  const py::object prepared = own(PyType_GenericNew(Box<SharedArms>::type, nullptr, nullptr));
  catalogues::make_arms(prepared, arms);
  return prepared;
}

}  // namespace glb_fast::python
