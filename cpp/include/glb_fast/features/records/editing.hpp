// Changing a list of records that is kept as a catalogue. records.hpp declares these.
#pragma once

#include "glb_fast/features/records/records.hpp"

namespace glb_fast {

inline void Records::append(const Records& others) {
  check_source(others, "actions");
  require(check_count("the number of actions", count() + others.count(), 0, limits::kActions));
  for (Index row = 0; row < others.count(); ++row) records_.push_back(copy_record(others, row));
  if (!present_.empty()) present_.resize(count(), true);
}

inline void Records::replace(Index row, const Records& other) {
  require(check_position("row", row, count(), Code::unknown_arm));
  check_source(other, "action");
  require(check_count("the number of records in action", other.count(), 1, 1));
  const Extent old = std::exchange(records_[row], copy_record(other, 0));
  dead_values_ += old.end - old.first;
  dead_terms_ += old.terms;
  if (!present_.empty()) present_[row] = true;
  ++replacements_;
  if (2 * dead_terms_ < size()) return;

  // What was replaced takes up half of the memory.
  Records compact(categorical_, 0);
  compact.append(*this);
  compact.present_ = present_;
  *this = std::move(compact);
}

inline void Records::remove(Index row) {
  require(check_position("row", row, count(), Code::unknown_arm));
  present_.resize(count(), true);
  present_[row] = false;
}

inline void Records::check_source(const Records& source, const char* argument) const {
  require(check(&source != this, argument, "be another list than the one that is changed"));
  require(check_for(*categorical_, "the list that is changed"));
  require(source.check_for(*categorical_, argument));
  require(check_count("the values and names in a list of records",
                      Index(size() + names_.size() + source.size() + source.names_.size()), 0,
                      limits::kListValues));
}

inline Records::Extent Records::copy_record(const Records& source, Index row) {
  for (detail::Value value : source.values(row)) {
    const detail::Field& field = source.fields_[value.field];
    value.field = fields_.find_or_add(field.key, [&] {
      return detail::Field{field.key, field.shape, field.categorical, add_name(source.path_of(field)), 0};
    });
    if (field.shape == detail::Shape::vector) {
      const double* const numbers = source.numbers_of(value);
      value.at = std::uint32_t(numbers_.size());
      numbers_.insert(numbers_.end(), numbers, numbers + value.size);
      fields_[value.field].width = std::max(fields_[value.field].width, value.size);
    } else if (value.at != detail::kNoName) {
      const detail::Key key = source.categories_[value.at].key;
      value.at = categories_.find_or_add(key, [&] { return detail::Category{key, value.field}; });
    }
    values_.push_back(value);
  }
  return {std::exchange(ended_, values_.size()), ended_, source.terms(row)};
}

}  // namespace glb_fast
