// Arm labels between Python and the core.
#pragma once

#include "arguments.hpp"

namespace glb_fast::python {

inline Label to_label(py::handle value) {
  if (py::isinstance<py::str>(value)) return std::string(py::reinterpret_borrow<py::str>(value));
  // Or a mask given as `among` would pass for the arms 0 and 1.
  if (is_bool(value)) throw py::type_error("an arm's label must be an int or a str, got a bool");
  return to_integer(value, "an arm's label", "an int or a str");
}

// Whatever else its __iter__ raises passes through.
inline bool is_iterable(py::handle value) {
  if (py::reinterpret_steal<py::object>(PyObject_GetIter(value.ptr()))) return true;
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw py::error_already_set();
  return PyErr_Clear(), false;
}

// Stops at one more than `most`, since an iterator may never end. A str is refused, since it would be taken
// apart into letters.
inline std::vector<Label> to_labels(py::handle values, const char* name,
                                    Index most = limits::kContextualArms) {
  if (py::isinstance<py::str>(values) || py::isinstance<py::bytes>(values) || !is_iterable(values)) {
    throw py::type_error(format("{} must be a list of labels, got {!r}", name, values));
  }
  std::vector<Label> labels;
  for (py::handle value : values) {
    if (Index(labels.size()) == most)
      throw py::value_error(format("{} must hold at most {} labels, got more", name, most));
    try {
      labels.push_back(to_label(value));
    } catch (const py::type_error& error) {
      throw py::type_error(format("{} in row {} of {}", error.what(), labels.size(), name));
    }
  }
  return labels;
}

// Needs no GIL. `row` is for the message.
inline Index position_of(const Label& label, const ContextualBandit& bandit, Index row = -1) {
  const Index position = bandit.labels().find(view(label));
  if (position >= 0) return position;
  throw py::key_error("unknown arm " + quote(label) + (row < 0 ? "" : " in row " + std::to_string(row)));
}

// The `among` of a call: None, or the labels that are allowed.
class Among {
 public:
  explicit Among(py::handle values) {
    if (values.is_none()) return;
    labels_ = to_labels(values, "among");
    if (labels_.empty()) throw py::value_error("among must allow at least one arm");
  }

  // Under the lock, as another thread may add or remove arms.
  Mask mask(const ContextualBandit& bandit) {
    if (labels_.empty()) return nullptr;
    mask_.assign(bandit.models(), 0);
    for (const Label& label : labels_) mask_[position_of(label, bandit)] = 1;
    return mask_.data();
  }

 private:
  std::vector<Label> labels_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace glb_fast::python
