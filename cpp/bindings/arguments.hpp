// Python values as the core's arguments, and the core's statuses as Python exceptions.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "classes.hpp"
#include "converters.hpp"
#include "copy_on_write.hpp"
#include "glb_fast/glb_fast.hpp"

namespace glb_fast::python {

using namespace detail;
using Policy = PolicyOn<DenseRanker, Offer>;

using SharedArms = CopyOnWrite<ArmSet>;
using SharedRecords = CopyOnWrite<Records>;

inline constexpr int kAligned = 0x100;  // NumPy's NPY_ARRAY_ALIGNED

template <class Element>
using Array = py::array_t<Element, py::array::c_style | py::array::forcecast | kAligned>;

// Formats with Python's str.format, so that values appear as the user would write them.
template <class... Values>
std::string format(const char* pattern, Values&&... values) {
  return py::str(pattern).format(std::forward<Values>(values)...);
}

// `level` is 1 for the Python code that called, and 2 for its caller.
inline void warn(PyObject* category, const char* message, int level = 1) {
  if (PyErr_WarnEx(category, message, level) < 0) throw py::error_already_set();
}

[[noreturn, gnu::noinline]] inline void raise(Status status) { throw py::value_error(status.message()); }

inline void raise_unless_ok(const Status& status) {
  if (!status.ok()) raise(status);
}

// What the fast paths compare with. Set as the module loads.
struct NumPy {
  static void load() {
    const py::module_ numpy = py::module_::import("numpy");
    ndarray = py::object(numpy.attr("ndarray")).release();
    boolean = py::object(numpy.attr("bool_")).release();
    dtype<double> = py::dtype::of<double>().release(), dtype<float> = py::dtype::of<float>().release();
  }

  static inline py::handle ndarray, boolean;
  template <class Number>
  static inline py::handle dtype;
};

// An ndarray, and no subclass of it.
inline bool is_plain_array(py::handle value) { return py::type::handle_of(value).is(NumPy::ndarray); }

// Python's or NumPy's. Only some versions of NumPy let theirs pass for an integer.
inline bool is_bool(py::handle value) {
  return PyBool_Check(value.ptr()) || py::type::handle_of(value).is(NumPy::boolean);
}

// Whatever else the value's own conversion raises passes through.
inline py::array as_array(py::handle value, const char* name) {
  try {
    return py::reinterpret_borrow<py::object>(value);
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    const std::string message =
        format("{} must be a rectangular array, got a ragged {}", name, type_name(value));
    py::raise_from(error, PyExc_ValueError, message.c_str());
    throw py::error_already_set();
  }
}

// The value as an array with one of these NumPy kinds. Nothing is parsed, truncated or reshaped.
inline py::array to_array(py::handle value, const char* name, int ndim, std::string_view kinds,
                          const char* wanted) {
  if (!is_plain_array(value) && py::isinstance<py::array>(value) &&
      py::module_::import("numpy.ma").attr("is_masked")(value).cast<bool>()) {
    throw py::value_error(format("{} must have no masked values", name));
  }
  const py::array array = as_array(value, name);
  if (array.size() > 0 && kinds.find(array.dtype().kind()) == kinds.npos) {
    throw py::type_error(
        format("{} must hold {}, got {} of dtype {}", name, wanted, type_name(value), array.dtype()));
  }
  if (array.ndim() != ndim) {
    const char* shapes[] = {"a single value", "one-dimensional", "two-dimensional, with a row each"};
    throw py::value_error(format("{} must be {}, got shape {}", name, shapes[ndim], array.attr("shape")));
  }
  return array;
}

inline Array<double> to_reals(py::handle value, const char* name, int ndim) {
  return to_array(value, name, ndim, "biuf", "real numbers");
}

inline void require_length(const char* name, Index length, Index wanted, const char* each) {
  if (length != wanted)
    throw py::value_error(
        format("{} must have {} entries, one for each {}, got {}", name, wanted, each, length));
}

inline double to_real(py::handle value, const char* name) {
  if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;  // before a check that searches its bases
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (is_bool(value)) return PyObject_IsTrue(value.ptr());
  if (PyLong_Check(value.ptr())) {
    const double number = PyLong_AsDouble(value.ptr());
    if (!PyErr_Occurred()) return number;
    PyErr_Clear();
    return HUGE_VAL;  // for the core to refuse by name
  }
  return *to_reals(value, name, 0).data();
}

// Takes NumPy's integers, but no float.
inline std::int64_t to_integer(py::handle value, const char* name, const char* wanted = "an integer") {
  if (is_bool(value)) return PyObject_IsTrue(value.ptr());
  const auto index = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()));
  if (!index) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw py::error_already_set();
    PyErr_Clear();
    throw py::type_error(format("{} must be {}, got {!r}", name, wanted, value));
  }
  int overflow;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(index.ptr(), &overflow);
  if (overflow) throw py::value_error(format("{} must fit in 64 bits, got {}", name, value));
  return number;
}

// Rows of features, and the Python object that owns them. Contiguous float64 and float32 arrays, and
// prepared arms, are read in place.
class Features {
 public:
  EIGEN_ALWAYS_INLINE Features(py::handle value, const char* name, int ndim)
      : owner_(py::reinterpret_borrow<py::object>(value)) {
    if (!borrow<double>(ndim) && !borrow<float>(ndim)) convert(value, name, ndim);
  }

  // A batch of observations. An empty list is an empty batch.
  static Features batch(py::handle value, const char* name, Index dim) {
    if (PyList_Check(value.ptr()) && py::len(value) == 0)
      return {Array<double>(std::vector{Index(0), dim}), name, 2};
    Features features(value, name, 2);
    raise_unless_ok(features.rows_.check_dim(name, dim));
    return features;
  }

  // So many contexts, of a bandit that has no features.
  static Features empty(Index count) { return Features(Rows(static_cast<const double*>(nullptr), count, 0)); }

  operator Rows() const noexcept { return rows_; }
  Index count() const noexcept { return rows_.count(); }

 private:
  explicit Features(Rows rows) : rows_(rows) {}

  [[gnu::noinline]] void convert(py::handle value, const char* name, int ndim) {
    if (ndim == 2 && Box<SharedArms>::is_one(value)) {
      catalogue_ = Box<SharedArms>::open(value).read();
      rows_ = *catalogue_;
      return;
    }
    const py::array array = to_array(value, name, ndim, "biuf", "real numbers");
    // Before the copy, as a broadcast array can be of any size.
    if (ndim == 2)
      raise_unless_ok(check_count("the number of rows", array.shape(0), 0, limits::kArmsPerCall));
    raise_unless_ok(check_count("the number of features", array.shape(ndim - 1), 0, limits::kDim));
    const Array<double> copy = array;
    rows_ = Rows(copy.data(), ndim == 2 ? copy.shape(0) : 1, copy.shape(ndim - 1));
    owner_ = copy;
  }

  template <class Number>
  EIGEN_ALWAYS_INLINE bool borrow(int ndim) {
    constexpr int kFlags = py::array::c_style | kAligned;
    if (!is_plain_array(owner_)) return false;
    const auto array = py::reinterpret_borrow<py::array>(owner_);
    if (array.ndim() != ndim || (array.flags() & kFlags) != kFlags) return false;
    if (!array.dtype().is(NumPy::dtype<Number>) && !py::isinstance<py::array_t<Number>>(array)) return false;
    rows_ = Rows(static_cast<const Number*>(array.data()), ndim == 2 ? array.shape()[0] : 1,
                 array.shape()[ndim - 1]);
    return true;
  }

  py::object owner_;
  std::shared_ptr<const ArmSet> catalogue_;
  Rows rows_{static_cast<const double*>(nullptr), 0, 0};
};

// A number for each of `count` rows. Where it is optional, None reads as a null pointer.
class Column {
 public:
  Column(py::handle value, const char* name, Index count, const char* each = "row") {
    const Array<double> array = to_reals(value, name, 1);
    require_length(name, array.size(), count, each);
    data_ = array.data();
    owner_ = array;
  }
  static Column optional(py::handle value, const char* name, Index count, const char* each = "row") {
    return value.is_none() ? Column() : Column(value, name, count, each);
  }

  operator const double*() const noexcept { return data_; }

 private:
  Column() = default;

  py::object owner_;
  const double* data_ = nullptr;
};

// Booleans alone, since integers could as well be positions.
class MaskArgument {
 public:
  MaskArgument(py::handle value, Index arms) {
    if (value.is_none()) return;
    const Array<bool> array = to_array(value, "mask", 1, "b", "booleans");
    require_length("mask", array.size(), arms, "arm");
    mask_ = reinterpret_cast<Mask>(array.data());
    owner_ = array;
  }

  operator Mask() const noexcept { return mask_; }

 private:
  py::object owner_;
  Mask mask_ = nullptr;
};

// The values and costs of arms that are rows.
struct StakesArgument {
  StakesArgument(py::handle values, py::handle costs, Index arms)
      : values(Column::optional(values, "values", arms, "arm")),
        costs(Column::optional(costs, "costs", arms, "arm")) {}

  operator Stakes() const noexcept { return {values, costs}; }

  Column values, costs;
};

// The `rows` of a call.
class RowsArgument {
 public:
  explicit RowsArgument(py::handle value) {
    if (!value.is_none()) read(value);
  }

  Index count_or(Index arms) const noexcept { return candidates.rows ? candidates.count : arms; }

  Candidates candidates;

 private:
  [[gnu::noinline]] void read(py::handle value) {
    const py::array given = to_array(value, "rows", 1, "iu", "row numbers");
    raise_unless_ok(check_count("the length of rows", given.size(), 1, limits::kArmsPerCall));
    // A copy, since another thread could change the caller's once they have been checked.
    const Array<Index> rows = given;
    rows_.assign(rows.data(), rows.data() + rows.size());
    candidates = {rows_.data(), Index(rows_.size())};
  }

  std::vector<Index> rows_;
};

// A new array that owns a copy.
inline Array<double> to_numpy(const double* values, std::vector<Index> shape) {
  return Array<double>(std::move(shape), values);
}

// Room for a slate of k out of so many arms.
struct Slate {
  Slate(py::handle k, Index most)
      : count(std::min<Index>(to_integer(k, "k"), most)),
        arms(std::clamp<Index>(count, 0, limits::kSlots)),
        chances(arms.size()) {}

  // Needs no GIL.
  template <class Bandit, class Input>
  Status sample(const Bandit& bandit, Scratch& scratch, Input input, Mask mask, Stakes stakes) noexcept {
    return bandit.sample_slate(scratch, input, count, arms.data(), chances.data(), mask, stakes);
  }
  Array<double> probabilities() const { return to_numpy(chances.data(), {count}); }

  Index count;
  std::vector<Index> arms;
  std::vector<double> chances;
};

}  // namespace glb_fast::python
