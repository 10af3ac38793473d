// The arguments of a deciding call on arms that are rows of features.
#pragma once

#include "handle.hpp"

namespace glb_fast::python {

class OfferArgument {
 public:
  template <class AnySelf>
  EIGEN_ALWAYS_INLINE OfferArgument(AnySelf self, py::handle arms, py::handle rows,
                                    py::handle context = py::handle(Py_None), const char* name = "arms")
      : arms_(self.features(arms, name, 2)),
        rows_(rows),
        context_(Column::optional(context, "context", self.layout().dim, "feature")) {}

  Offer get() const noexcept {
    Offer offer = Rows(arms_);
    offer.candidates = rows_.candidates;
    offer.context = context_;
    return offer;
  }

  Index count() const noexcept { return arms_.count(); }
  // The arms that the call reads, and that an output has a number for.
  Index outputs() const noexcept { return rows_.count_or(count()); }

 private:
  Features arms_;
  RowsArgument rows_;
  Column context_;
};

// The contexts of a batch, which multiply its arms: None, or a row for each.
class Contexts {
 public:
  Contexts(py::handle value, Index count, const char* each, Index dim) : dim_(dim) {
    if (value.is_none()) return;
    const Array<double> array = to_reals(value, "contexts", 2);
    require_length("contexts", array.shape(0), count, each);
    require_length("a context", array.shape(1), dim, "feature");
    data_ = array.data();
    owner_ = array;
  }

  const double* operator[](Index row) const noexcept { return data_ ? data_ + row * dim_ : nullptr; }

 private:
  Index dim_;
  py::object owner_;
  const double* data_ = nullptr;
};

}  // namespace glb_fast::python
