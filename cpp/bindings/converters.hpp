// What reads data frames and columns by name. That is Python's work, and the package hands it over as it
// loads.
#pragma once

#include <pybind11/pybind11.h>

namespace glb_fast::python {

struct Converters {
  // The references are never let go of, since the interpreter may be gone by then.
  static void set(pybind11::function records, pybind11::function features, pybind11::function columns,
                  pybind11::function spelling) {
    records_in = records.release();
    features_in = features.release();
    columns_in = columns.release();
    spelling_in = spelling.release();
  }

  static inline pybind11::handle records_in = Py_None;   // (rows, the argument's name)
  static inline pybind11::handle features_in = Py_None;  // (value, the argument's name, columns, dim)
  static inline pybind11::handle columns_in = Py_None;   // (value)
  static inline pybind11::handle spelling_in = Py_None;  // (columns), to None or a schema.Spelling
};

}  // namespace glb_fast::python
