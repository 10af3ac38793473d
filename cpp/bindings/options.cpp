// Keyword options, to and from the core's struct.
#include "handle.hpp"

namespace glb_fast::python {
namespace {

void read_option(py::handle value, const char* name, double& field) { field = to_real(value, name); }

void read_option(py::handle value, const char* name, std::optional<double>& field) {
  if (!value.is_none()) field = to_real(value, name);
}

void read_option(py::handle value, const char*, std::optional<std::uint64_t>& field) {
  field = to_seed(value);
}

template <class Enum>
void read_option(py::handle value, const char* name, Enum& field) {
  const py::tuple names = py::cast(value_names(field));
  if (!py::isinstance<py::str>(value) || !names.contains(value)) {
    throw py::value_error(format("{} must be one of {}, got {!r}", name, names, value));
  }
  field = Enum(names.attr("index")(value).template cast<int>());
}

template <class Field>
py::object option_value(const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    return py::str(value_names(field)[int(field)]);
  } else {
    return py::cast(field);
  }
}

}  // namespace

std::optional<std::uint64_t> to_seed(py::handle value) {
  if (value.is_none()) return {};
  if (is_bool(value)) return to_integer(value, "seed");
  if (!PyIndex_Check(value.ptr()))
    throw py::type_error(format("seed must be an integer or None, got {!r}", value));
  const std::uint64_t seed = PyLong_AsUnsignedLongLong(own(PyNumber_Index(value.ptr())).ptr());
  if (!PyErr_Occurred()) return seed;
  PyErr_Clear();
  throw py::value_error(format("seed must lie from 0 to 2**64 - 1, got {!r}", value));
}

Options to_options(const py::dict& keywords) {
  Options options;
  const py::dict unread = keywords.attr("copy")();
  for_each_option(options, [&](const char* name, auto& field) {
    if (unread.contains(name)) read_option(unread.attr("pop")(name), name, field);
  });
  if (!unread.empty()) {
    throw py::type_error(format("unknown option {!r}; the options are {}", unread.begin()->first,
                                py::str(", ").attr("join")(to_keywords(options))));
  }
  const bool strained = options.family == Family::poisson && options.tuning != Tuning::practical &&
                        options.norm_bound > 15 && options.validate().ok();
  if (strained) {
    warn(PyExc_RuntimeWarning,
         "norm_bound is above 15, where Poisson curvatures span so many orders of magnitude that the metric "
         "loses its digits: rescale the features",
         2);
  }
  return options;
}

py::dict to_keywords(const Options& options) {
  py::dict keywords;
  for_each_option(options,
                  [&](const char* name, const auto& field) { keywords[name] = option_value(field); });
  return keywords;
}

}  // namespace glb_fast::python
