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
  PyErr_Clear();
  return false;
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

// A number for each arm: None, an array in the arms' order, or a mapping from labels.
class PerArm {
 public:
  PerArm(py::handle value, const char* name) : name_(name), given_(!value.is_none()) {
    if (given_) read(value);
  }

  // A mapping may leave out the arms that the mask does.
  const double* in_order(const ContextualBandit& bandit, Mask mask) {
    return given_ ? arrange(bandit, mask) : nullptr;
  }

 private:
  [[gnu::noinline]] void read(py::handle value) {
    labelled_ = !is_plain_array(value) && py::hasattr(value, "keys");  // as dict() has it, so a Series too
    if (labelled_) {
      labels_ = to_labels(value.attr("keys")(), name_);
      for (const Label& label : labels_) {
        numbers_.push_back(to_real(py::object(value[py::cast(label)]), name_));
        if (const Status status = check_magnitude(name_, numbers_.back()); !status.ok())
          throw py::value_error(status.message() + " for the arm " + quote(label));
      }
    } else {
      const Array<double> array = to_reals(value, name_, 1);
      numbers_.assign(array.data(), array.data() + array.size());
    }
  }

  [[gnu::noinline]] const double* arrange(const ContextualBandit& bandit, Mask mask) {
    const std::string name = name_;
    if (!labelled_) {
      if (Index(numbers_.size()) == bandit.models()) return numbers_.data();
      throw py::value_error(name + " must have " + std::to_string(bandit.models()) +
                            " entries, one for each arm, got " + std::to_string(numbers_.size()));
    }
    arranged_.assign(bandit.models(), 0);
    std::vector<bool> named(bandit.models());
    for (std::size_t n = 0; n < labels_.size(); ++n) {
      const Index arm = position_of(labels_[n], bandit);
      arranged_[arm] = numbers_[n];
      named[arm] = true;
    }
    for (Index arm = 0; arm < bandit.models(); ++arm) {
      if (allowed(mask, arm) && !named[arm])
        throw py::value_error(name + " must have an entry for the arm " + quote(bandit.labels().all()[arm]));
    }
    return arranged_.data();
  }

  const char* name_;
  bool given_;
  bool labelled_ = false;
  std::vector<Label> labels_;
  std::vector<double> numbers_, arranged_;
};

// The `among`, `values` and `costs` of a call. `among` is None, or the labels that are allowed.
class LabelOffer {
 public:
  LabelOffer(py::handle among, py::handle values, py::handle costs)
      : values_(values, "values"), costs_(costs, "costs") {
    if (among.is_none()) return;
    labels_ = to_labels(among, "among");
    if (labels_.empty()) throw py::value_error("among must allow at least one arm");
  }

  // Under the lock, as another thread may add or remove arms. Needs no GIL.
  std::pair<Mask, Stakes> resolve(const ContextualBandit& bandit) {
    if (!labels_.empty()) mask_.assign(bandit.models(), 0);
    for (const Label& label : labels_) mask_[position_of(label, bandit)] = 1;
    const Mask mask = labels_.empty() ? nullptr : mask_.data();
    return {mask, {values_.in_order(bandit, mask), costs_.in_order(bandit, mask)}};
  }

 private:
  PerArm values_, costs_;
  std::vector<Label> labels_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace glb_fast::python
