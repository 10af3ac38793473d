// pybind11's dispatch costs as much as a small round. A shortcut serves the commonest form of a method,
// its arguments given by position, straight from CPython, and hands every other form to pybind11.
#pragma once

#include "handle.hpp"

namespace glb_fast::python {

// CPython calls a method by its quickest path only on an instance of exactly the class that it was made for.
// So a public class takes its own of each shortcut that it inherits.
inline void adopt_shortcuts(const py::type& cls) {
  auto* const type = reinterpret_cast<PyTypeObject*>(cls.ptr());
  for (const char* name : {"select", "sample", "update"}) {
    const py::object inherited = py::getattr(cls, name, py::none());
    if (!Py_IS_TYPE(inherited.ptr(), &PyMethodDescr_Type) || !PyType_IsSubtype(type, Box<Handle>::type))
      continue;
    cls.attr(name) =
        own(PyDescr_NewMethod(type, reinterpret_cast<PyMethodDescrObject*>(inherited.ptr())->d_method));
  }
}

// kCall is the method as it was bound: (Self, py::handle...), of which the last kOptional have defaults.
template <auto kCall, int kOptional = 1>
class Shortcut;

template <class Result, class Self, class... Arguments, Result (*kCall)(Self, Arguments...), int kOptional>
class Shortcut<kCall, kOptional> {
 public:
  // The last default serves for all that are left.
  template <class... Defaults>
  static void install(const Class& cls, const char* name, Defaults... given) {
    general_ = py::object(cls.type().attr(name)).release();
    const py::handle defaults[] = {given.release()...};
    for (std::size_t n = 0; n < kOptional; ++n) defaults_[n] = defaults[std::min(n, sizeof...(given) - 1)];
    // The $ marks the parameter that a bound method leaves out.
    static const std::string doc = std::string(cls.doc(name)).insert(std::strlen(name) + 1, "$");
    static PyMethodDef definition{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                                  METH_FASTCALL | METH_KEYWORDS, doc.c_str()};
    cls.type().attr(name) =
        own(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(cls.type().ptr()), &definition));
  }

 private:
  static constexpr Py_ssize_t kArguments = sizeof...(Arguments);
  static constexpr Py_ssize_t kRequired = kArguments - kOptional;

  static PyObject* call(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
    if (keywords || count < kRequired || count > kArguments) {
      const auto method = py::reinterpret_steal<py::object>(PyMethod_New(general_.ptr(), self));
      return method ? PyObject_Vectorcall(method.ptr(), arguments, count, keywords) : nullptr;
    }
    try {
      return invoke(Self(Box<Handle>::open_checked(self)), arguments, count,
                    std::make_integer_sequence<Py_ssize_t, kArguments>())
          .release()
          .ptr();
    } catch (const std::exception&) {
      // pybind11 turns it into a Python exception, as it would have for the general form.
      const py::cpp_function rethrow([error = std::current_exception()] { std::rethrow_exception(error); });
      return PyObject_CallNoArgs(rethrow.ptr());
    }
  }

  template <Py_ssize_t... kPosition>
  static py::object invoke(Self self, PyObject* const* arguments, Py_ssize_t count,
                           std::integer_sequence<Py_ssize_t, kPosition...>) {
    const auto at = [&](Py_ssize_t position) {
      return position < kRequired || position < count ? py::handle(arguments[position])
                                                      : defaults_[position - kRequired];
    };
    if constexpr (std::is_void_v<Result>) {
      kCall(self, at(kPosition)...);
      return py::none();
    } else {
      return kCall(self, at(kPosition)...);
    }
  }

  static inline py::handle general_, defaults_[kOptional];
};

}  // namespace glb_fast::python
