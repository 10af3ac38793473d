// Python's mappings as the core's Records.
#pragma once

#include "arguments.hpp"

namespace glb_fast::python {

class RecordReader {
 public:
  // `argument` is for messages.
  RecordReader(Records& records, const char* argument) : records_(records), argument_(argument) {}

  void read_one(py::handle record, Side side, Index row = -1) {
    const auto place = [&] {
      return (row < 0 ? " in " : " in row " + std::to_string(row) + " of ") + argument_;
    };
    try {
      if (PyDict_CheckExact(record.ptr()) || is_mapping(record)) {
        read_fields(record);
      } else if (side == Side::action && PyUnicode_Check(record.ptr())) {
        records_.text("id", to_text(record, "id"));
      } else if (side == Side::action || !record.is_none()) {
        throw py::type_error(format("a record must be a mapping from text to values, or {}, got {}",
                                    side == Side::action ? "a str" : "None", type_name(record)));
      }
      records_.end();
    } catch (const Refusal& error) {
      throw py::value_error(error.what() + place());
    } catch (const py::type_error& error) {
      throw py::type_error(error.what() + place());
    }
  }

  // A list, a data frame, or whatever else yields records. It stops at one more than `most`, since an
  // iterator may never end.
  void read_many(py::handle records, Side side, Index most) {
    const py::object rows = PyList_CheckExact(records.ptr()) ? py::reinterpret_borrow<py::object>(records)
                                                             : Converters::records_in(records, argument_);
    for (const py::handle record : rows) {
      const Index row = records_.count();
      if (row == most)
        throw py::value_error(format("{} must hold at most {} records, got more", argument_, most));
      if (row % kRowsBetweenSignalChecks == kRowsBetweenSignalChecks - 1 && PyErr_CheckSignals() != 0)
        throw py::error_already_set();
      read_one(record, side, row);
    }
  }

  // None, and the two marks of pandas, which are known by name so that it need not be there.
  static bool is_absent(py::handle value) {
    if (value.is_none()) return true;
    if (PyLong_Check(value.ptr()) || PyFloat_CheckExact(value.ptr())) return false;
    const std::string_view type = type_name(value);
    const std::string_view last = type.substr(type.rfind('.') + 1);
    return last == "NAType" || last == "NaTType";
  }

 private:
  static constexpr Index kRowsBetweenSignalChecks = 1024;

  static bool is_mapping(py::handle value) {
    return py::hasattr(value, "items") && !py::hasattr(value, "columns");
  }

  GLB_FAST_ROUND void read_fields(py::handle mapping) {
    if (!PyDict_CheckExact(mapping.ptr())) return read_items(mapping);
    PyObject *name, *value;
    for (Py_ssize_t place = 0; PyDict_Next(mapping.ptr(), &place, &name, &value);) read_field(name, value);
  }
  [[gnu::noinline]] void read_items(py::handle mapping) {
    for (const py::handle item : mapping.attr("items")())
      read_field(py::object(item[py::int_(0)]), py::object(item[py::int_(1)]));
  }

  EIGEN_ALWAYS_INLINE void read_field(py::handle key, py::handle value) {
    if (!PyUnicode_Check(key.ptr())) refuse_name(key);
    const std::string_view name = to_text(key, "?");
    if (PyUnicode_Check(value.ptr())) {
      records_.text(name, to_text(value, name));
    } else if (PyFloat_CheckExact(value.ptr())) {
      records_.number(name, PyFloat_AS_DOUBLE(value.ptr()));
    } else {
      // From here on the value's own code may run, and could take both out of their mapping.
      const auto held_key = py::reinterpret_borrow<py::object>(key);
      const auto held_value = py::reinterpret_borrow<py::object>(value);
      read_other(name, value);
    }
  }

  [[gnu::noinline]] void read_other(std::string_view name, py::handle value) {
    if (is_absent(value)) {
      records_.absent(name);
    } else if (is_bool(value)) {
      records_.flag(name, value.cast<bool>());
    } else if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyAnySet_Check(value.ptr())) {
      read_list(name, value);
    } else if (!PyLong_Check(value.ptr()) && py::isinstance<py::array>(value)) {
      read_array(name, py::reinterpret_borrow<py::array>(value));
    } else if (is_number(value)) {
      read_number(name, value);
    } else if (is_mapping(value)) {
      records_.open(name);
      read_fields(value);
      records_.close();
    } else {
      refuse(name, "be text, a number, a boolean, a list or a record", value);
    }
  }

  void read_number(std::string_view name, py::handle value) {
    if (!PyIndex_Check(value.ptr())) {
      records_.number(name, to_double(value));
      return;
    }
    int overflow;
    const py::object whole = own(PyNumber_Index(value.ptr()));
    const std::int64_t number = PyLong_AsLongLongAndOverflow(whole.ptr(), &overflow);
    if (!overflow) {
      records_.integer(name, number);
    } else if (const double rounded = to_real(whole, "");
               std::isfinite(rounded) && records_.is_categorical(name)) {
      records_.text(name, std::string(py::str(whole)));
    } else {
      records_.number(name, rounded);
    }
  }

  // Texts are a set, and numbers a vector, in which an absent entry keeps its place.
  void read_list(std::string_view name, py::handle list) {
    if (Index(py::len(list)) > limits::kRecordValues)
      records_.numbers(name, nullptr, py::len(list));  // to refuse
    const bool categorical = records_.is_categorical(name);
    const bool ordered = !PyAnySet_Check(list.ptr());
    std::vector<double> numbers;
    bool has_text = false;
    bool has_names = false;  // numbers of a categorical field
    bool has_numbers = false;
    for (const py::handle entry : py::tuple(py::reinterpret_borrow<py::object>(list))) {
      if (PyUnicode_Check(entry.ptr())) {
        records_.text(name, to_text(entry, name));
        has_text = true;
      } else if (is_absent(entry)) {
        numbers.push_back(0);
      } else if (!is_bool(entry) && !is_number(entry)) {
        refuse(name, "be a list of texts or of numbers", entry, "a list that holds ");
      } else if (categorical) {
        read_other(name, entry);
        has_names = true;
      } else {
        numbers.push_back(to_double(entry));
        has_numbers = has_numbers || !std::isnan(numbers.back());
      }
    }
    if (has_numbers && (has_text || !ordered))
      refuse(name, "be named in categorical to hold numbers in a set, or beside texts", list);
    if (has_numbers) {
      records_.numbers(name, numbers.data(), Index(numbers.size()));
    } else if (!has_text && !has_names) {
      records_.absent(name);  // so that a list of nothing counts too
    }
  }

  void read_array(std::string_view name, const py::array& array) {
    const char kind = array.dtype().kind();
    if (array.ndim() > 1 || std::string_view("biufUTO").find(kind) == std::string_view::npos) {
      throw py::type_error(
          format("{} must be an array of texts or real numbers in one dimension, got shape {} of {}",
                 records_.describe(name), array.attr("shape"), array.dtype()));
    }
    if (array.size() > limits::kRecordValues) records_.numbers(name, nullptr, array.size());  // to refuse
    if (kind == 'f' && array.ndim() == 1 && is_plain_array(array)) {
      records_.numbers(name, Array<double>(array).data(), array.size());
      return;
    }
    const py::object entries = array.attr("tolist")();
    if (array.ndim() == 1) return read_list(name, entries);
    if (py::isinstance<py::array>(entries)) refuse(name, "not be an array that holds arrays", array);
    read_field(py::str(name), entries);
  }

  // Decimal is no numbers.Real, and NumPy's durations are, though their unit would be lost.
  static bool is_number(py::handle value) {
    if (PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr())) return true;
    static const py::handle reals = py::make_tuple(py::module_::import("numbers").attr("Real"),
                                                   py::module_::import("decimal").attr("Decimal"))
                                        .release();
    return py::isinstance(value, reals) && type_name(value) != std::string_view("numpy.timedelta64");
  }

  static double to_double(py::handle number) {
    return PyLong_Check(number.ptr()) ? to_real(number, "")
                                      : PyFloat_AS_DOUBLE(own(PyNumber_Float(number.ptr())).ptr());
  }

  // It lives as long as the str.
  EIGEN_ALWAYS_INLINE std::string_view to_text(py::handle text, std::string_view name) const {
    if (PyUnicode_IS_COMPACT_ASCII(text.ptr()))
      return {static_cast<const char*>(PyUnicode_DATA(text.ptr())),
              std::size_t(PyUnicode_GET_LENGTH(text.ptr()))};
    return to_utf8(text, name);
  }
  [[gnu::noinline]] std::string_view to_utf8(py::handle text, std::string_view name) const {
    Py_ssize_t size;
    if (const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size))
      return {bytes, std::size_t(size)};
    PyErr_Clear();
    throw Refusal({Code::invalid_value, records_.describe(name).c_str(), "be text without lone surrogates"});
  }

  [[noreturn, gnu::noinline]] void refuse_name(py::handle key) const {
    throw py::type_error(format("{} must have a str for its name, got {}",
                                records_.describe(std::string(py::repr(key))), type_name(key)));
  }
  [[noreturn, gnu::noinline]] void refuse(std::string_view name, const char* wanted, py::handle value,
                                          const char* got = "") const {
    throw py::type_error(
        format("{} must {}, got {}{}", records_.describe(name), wanted, got, type_name(value)));
  }

  Records& records_;
  const char* argument_;
};

// The records of one argument, in a list that is borrowed for the call, and keeps its memory for the next.
class RecordsArgument {
 public:
  static constexpr Index kSpares = 64;  // lists that keep their memory

  static RecordsArgument one(const std::shared_ptr<const Categorical>& categorical, py::handle value,
                             Side side) {
    RecordsArgument argument(categorical);
    RecordReader(*argument.own_, side == Side::context ? "context" : "action").read_one(value, side);
    return argument;
  }

  // Or a prepared catalogue.
  static RecordsArgument many(const std::shared_ptr<const Categorical>& categorical, py::handle value,
                              Side side, Index most) {
    if (Box<SharedRecords>::is_one(value)) return RecordsArgument(Box<SharedRecords>::open(value).read());
    RecordsArgument argument(categorical);
    RecordReader(*argument.own_, side == Side::context ? "contexts" : "actions").read_many(value, side, most);
    return argument;
  }

  RecordsArgument(RecordsArgument&&) = default;
  ~RecordsArgument() {
    if (own_ && own_->size() <= kLargestKept && spare_count_ < spares_.size())
      spares_[spare_count_++] = std::move(own_);
  }

  const Records& operator*() const noexcept { return *records_; }
  const Records* operator->() const noexcept { return records_; }

 private:
  static constexpr std::size_t kLargestKept = 1 << 16;

  explicit RecordsArgument(std::shared_ptr<const Records> prepared)
      : prepared_(std::move(prepared)), records_(prepared_.get()) {}
  explicit RecordsArgument(const std::shared_ptr<const Categorical>& categorical)
      : own_(spare_count_ > 0 ? std::move(spares_[--spare_count_]) : std::make_unique<Records>(categorical)),
        records_(own_.get()) {
    own_->clear_for(categorical);
  }

  // The GIL guards them.
  static inline std::array<std::unique_ptr<Records>, kSpares> spares_;
  static inline std::size_t spare_count_ = 0;

  std::unique_ptr<Records> own_;
  std::shared_ptr<const Records> prepared_;
  const Records* records_;
};

}  // namespace glb_fast::python
