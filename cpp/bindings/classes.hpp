// The extension's Python classes. Their instances are laid out here, and not by pybind11: it hands a method
// raw memory when an object was never built, and keeps its layout private, which a shortcut needs.
#pragma once

#include <pybind11/pybind11.h>
#include <structmember.h>

#include <cstring>
#include <map>
#include <string>

namespace glb_fast::python {

namespace py = pybind11;
using namespace py::literals;

inline const char* type_name(py::handle value) { return Py_TYPE(value.ptr())->tp_name; }

inline py::object own(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// A Python object that holds a C++ one, from when it is built.
template <class Held>
struct Box {
  PyObject head;
  Held* held;
  PyObject* weak_references;

  static inline PyTypeObject* type;  // the base of every class that holds a Held

  static bool is_one(py::handle object) { return PyObject_TypeCheck(object.ptr(), type); }

  // For an object that CPython has checked to be one.
  static Held& open_checked(PyObject* object) {
    Held* const held = reinterpret_cast<Box*>(object)->held;
    return held ? *held : open(object);
  }

  // Null until it is built.
  static Held*& slot(py::handle object) {
    if (!is_one(object))
      throw py::type_error(std::string("expected a ") + type->tp_name + ", got " + type_name(object));
    return reinterpret_cast<Box*>(object.ptr())->held;
  }

  [[gnu::noinline]] static Held& open(py::handle object) {
    if (Held* held = slot(object)) return *held;
    throw py::type_error(std::string("this ") + type_name(object) +
                         " was never built: its __init__ failed or was not called");
  }

  // Once only, since another thread may be at work on what it holds.
  static void fill(py::handle object, std::unique_ptr<Held> held) {
    if (slot(object)) throw py::type_error(std::string("this ") + type_name(object) + " is built already");
    slot(object) = held.release();
  }

  static void destroy(PyObject* object) {
    PyTypeObject* const cls = Py_TYPE(object);
    PyObject_ClearWeakRefs(object);
    delete reinterpret_cast<Box*>(object)->held;
    cls->tp_free(object);
    Py_DECREF(cls);
  }
};

class Class {
 public:
  using Docstrings = std::map<std::string, std::string>;  // by Class.name
  static inline Docstrings docstrings;

  // A class of Box<Held>. `name` is a literal with the module's name in it.
  template <class Held>
  static Class holding(py::module_& module, const char* name, const char* doc) {
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(Box<Held>, weak_references), READONLY, nullptr}, {}};
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(Box<Held>::destroy)},
                           {Py_tp_members, members},
                           {Py_tp_doc, const_cast<char*>(doc)},
                           {}};
    PyType_Spec spec{name, sizeof(Box<Held>), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    const Class made(module, own(PyType_FromSpec(&spec)));
    Box<Held>::type = reinterpret_cast<PyTypeObject*>(made.type_.inc_ref().ptr());
    return made;
  }

  static Class derived(py::module_& module, const char* name, const char* base) {
    const py::handle type = reinterpret_cast<PyObject*>(&PyType_Type);
    return {module, type(name, py::make_tuple(module.attr(base)),
                         py::dict("__slots__"_a = py::tuple(), "__module__"_a = "glb_fast._core"))};
  }

  explicit Class(py::object type) : type_(std::move(type)) {}

  py::handle type() const { return type_; }

  // As _core.pyi has it. A method's starts with its signature, in the form that CPython reads.
  const char* doc(const char* name) const {
    const auto found = docstrings.find(std::string(py::str(type_.attr("__name__"))) + "." + name);
    return found == docstrings.end() ? "" : found->second.c_str();
  }

  template <class Function, class... Extra>
  Class& def(const char* name, Function function, const Extra&... extra) {
    // pybind11 takes a function named __init__ or __setstate__ for a constructor of one of its own classes.
    const char* const shown = name[0] == '_' ? "method" : name;
    type_.attr(name) =
        py::cpp_function(function, py::name(shown), py::is_method(type_), py::doc(doc(name)), extra...);
    return *this;
  }

  // A getter, and perhaps a setter.
  template <class... Accessors>
  Class& property(const char* name, Accessors... accessors) {
    const py::object made = py::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
        py::cpp_function(accessors)..., "doc"_a = doc(name));
    made.attr("__set_name__")(type_, name);
    type_.attr(name) = made;
    return *this;
  }

 private:
  Class(py::module_& module, py::object type) : Class(std::move(type)) {
    module.attr(type_.attr("__name__")) = type_;
  }

  py::object type_;
};

}  // namespace glb_fast::python
