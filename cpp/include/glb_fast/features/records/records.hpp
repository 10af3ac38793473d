// A list of records, built field by field:
//
//   Records items = bandit.new_records();
//   items.text("id", "a17").number("price", 19.9).text("tags", "red").text("tags", "sale").end();
//
// It copies what it needs, and depends on nothing that a bandit has learned. So one that is kept is a
// prepared catalogue, which threads may share. One that is cleared keeps its memory for the next request.
// Bad input throws a Refusal that names the field, and adds nothing.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <set>
#include <utility>

#include "glb_fast/features/records/interned.hpp"
#include "glb_fast/identity.hpp"
#include "glb_fast/numerics/allowed.hpp"
#include "glb_fast/status.hpp"

namespace glb_fast {

// The fields whose numbers are names. A nested one is given by its path, as "user.zip".
using Categorical = std::set<std::string, std::less<>>;

namespace detail {

enum class Shape : std::uint8_t { category, number, vector };

// The last part of a path such as "user.zip". Fields share the parts before it, so memory follows the input.
struct Name {
  std::uint32_t at, size;  // among the names' bytes
  std::uint32_t parent;    // the nested record that it is in, if the path is longer than it
  std::uint32_t path_size;
};

// A name that is text in one record and a number in the next is two fields.
struct Field {
  Key key;
  Shape shape;
  bool categorical;
  Name name;
  std::uint32_t width;  // of its longest vector
};

struct Category {
  Key key;
  std::uint32_t field;
};

struct Value {
  Key order;  // its field's key
  std::uint32_t field;
  std::uint32_t at;    // among the categories, as a whole number is too, or that of a vector's first number
  std::uint32_t size;  // of a vector
  double number;       // the number itself, a vector's length, or 1/√n for each of a field's n categories
};

template <class Element>
struct Span {
  const Element* first = nullptr;
  const Element* last = nullptr;

  const Element* begin() const noexcept { return first; }
  const Element* end() const noexcept { return last; }
};

inline constexpr Index kTermsOfANumber = 3;
inline constexpr std::uint32_t kNoName = ~std::uint32_t();  // the `at` of a number that is not whole

}  // namespace detail

class Records {
 public:
  // Up to about this many values, building never allocates.
  static constexpr std::size_t kRoom = 8192;

  explicit Records(std::shared_ptr<const Categorical> categorical, std::size_t room = kRoom)
      : categorical_(std::move(categorical)), fields_(room / 8), categories_(room) {
    values_.reserve(room);
    numbers_.reserve(room);
    names_.reserve(room);
    records_.reserve(room / 8);
    path_.reserve(room / 8);
    nests_.reserve(room / 8);
  }

  // Several texts of one field are a set.
  Records& text(std::string_view name, std::string_view value) {
    count_values(name, 1);
    if (Index(value.size()) > limits::kTextBytes)
      refuse(name, "have a size in bytes of at most", limits::kTextBytes);
    const detail::Key field = field_key(name, detail::Shape::category);
    const detail::Key key = detail::key_of(field, value);
    const std::uint32_t at = categories_.find_or_add(
        key, [&] { return detail::Category{key, find_field(name, detail::Shape::category, field)}; });
    return add({field, categories_[at].field, at, 0, 1}, 1);
  }

  Records& flag(std::string_view name, bool value) { return text(name, value ? "true" : "false"); }

  // NaN is absent.
  Records& number(std::string_view name, double value) {
    if (std::isnan(value)) return absent(name);
    check_number(name, value);
    const std::uint32_t field = find_field(name, detail::Shape::number);
    if (fields_[field].categorical) return number_as_text(name, value);
    const bool is_whole = std::abs(value) < 0x1p63 && double(std::int64_t(value)) == value;
    if (is_whole) return whole_number(name, field, std::int64_t(value));
    count_values(name, 1);
    return add({fields_[field].key, field, detail::kNoName, 0, value}, detail::kTermsOfANumber);
  }

  // As a name, it keeps the digits that a double would lose.
  Records& integer(std::string_view name, std::int64_t value) {
    const std::uint32_t field = find_field(name, detail::Shape::number);
    if (!fields_[field].categorical) return whole_number(name, field, value);
    char digits[24];
    return text(name, {digits, std::size_t(std::to_chars(digits, std::end(digits), value).ptr - digits)});
  }

  // A vector, such as an embedding, in which NaN is 0. In a categorical field they are a set.
  Records& numbers(std::string_view name, const double* values, Index size) {
    if (size < 0 || size > limits::kRecordValues - counted_) refuse_another_value(name);
    double length2 = 0;
    for (const double value : detail::Span<double>{values, values + size}) {
      if (!std::isnan(value)) {
        check_number(name, value);
        length2 += value * value;
      }
    }
    if (is_categorical(name)) {
      for (Index k = 0; k < size; ++k) number(name, values[k]);
      return *this;
    }
    if (length2 == 0) return absent(name);
    const std::uint32_t field = find_field(name, detail::Shape::vector);
    const std::uint32_t at = std::uint32_t(numbers_.size());
    count_values(name, size);
    numbers_.insert(numbers_.end(), values, values + size);
    std::replace_if(numbers_.begin() + at, numbers_.end(), [](double x) { return std::isnan(x); }, 0.0);
    fields_[field].width = std::max(fields_[field].width, std::uint32_t(size));
    return add({fields_[field].key, field, at, std::uint32_t(size), std::sqrt(length2)}, size);
  }

  // The same as leaving it out.
  Records& absent(std::string_view name) {
    count_values(name, 1);
    return *this;
  }

  // The fields from here to close() are those of a nested record.
  Records& open(std::string_view name) {
    if (depth_ == limits::kNesting) refuse(name, "not contain itself, nor be nested deeper than", depth_);
    check_name(name);
    count_values(name, 1);
    nests_.push_back(add_name(name));
    path_.append(name).push_back('.');
    levels_[depth_ + 1] = Level(detail::key_of(levels_[depth_].keys.back(), name), path_.size());
    levels_[depth_ + 1].nest = std::uint32_t(nests_.size() - 1);
    ++depth_;
    return *this;
  }
  Records& close() {
    require(check(depth_ > 0, "a nested record", "be open to be closed"));
    path_.resize(levels_[--depth_].path_size);
    return *this;
  }

  // Ends a record. One that is refused here is dropped.
  Records& end() {
    require(check(depth_ == 0, "every nested record", "be closed before the end of its record"));
    require(check_count("the values and names in a list of records",
                        Index(size() + names_.size() + nests_.size()), 0, limits::kListValues));
    put_in_order();
    detail::push(records_, {std::exchange(ended_, values_.size()), ended_, terms_});
    if (!present_.empty()) present_.push_back(true);
    terms_ = 1;
    counted_ = 0;
    return *this;
  }

  // Drops the fields since the last end().
  void drop_unended() noexcept {
    values_.resize(ended_);
    path_.clear();
    depth_ = counted_ = 0;
    terms_ = 1;
  }

  void clear() noexcept {
    fields_.clear();
    categories_.clear();
    values_.clear();
    numbers_.clear();
    names_.clear();
    records_.clear();
    path_.clear();
    nests_.clear();
    present_.clear();
    depth_ = counted_ = 0;
    ended_ = dead_values_ = dead_terms_ = 0;
    terms_ = 1;
    identity_ = {};
  }

  // These change a catalogue, which no call may be using. Other rows keep their numbers. A removed one is
  // never chosen, until it is replaced.
  void append(const Records& others);
  void replace(Index row, const Records& other);
  void remove(Index row);

  // Removed rows count too.
  Index count() const noexcept { return Index(records_.size()); }

  bool is_categorical(std::string_view name) {
    return !categorical_->empty() && fields_[find_field(name, detail::Shape::number)].categorical;
  }

  // The rest is for the library's own use.

  // As ArmSet::successor, though nothing that is cached passes to it.
  Records successor() const { return *this; }

  void clear_for(const std::shared_ptr<const Categorical>& categorical) noexcept {
    clear();
    categorical_ = categorical;
  }

  Status check_for(const Categorical& categorical, const char* argument) const noexcept {
    GLB_FAST_TRY(check(counted_ == 0, argument, "have its last record ended"));
    return check(&categorical == categorical_.get() || categorical == *categorical_, argument,
                 "be made by a bandit with the same categorical fields");
  }

  // A row past the last is an empty record.
  detail::Span<detail::Value> values(Index row) const noexcept {
    if (row >= count()) return {};
    return {values_.data() + records_[row].first, values_.data() + records_[row].end};
  }
  Index values_in(Index row) const noexcept { return values(row).last - values(row).first; }
  double values_each() const noexcept {
    return double(values_.size() - dead_values_) / double(std::max<Index>(count(), 1));
  }
  // Of all the records, and a bound that is quick to find.
  std::size_t most_terms() const noexcept { return (detail::kTermsOfANumber + 1) * values_.size(); }
  Mask present() const noexcept { return present_.empty() ? nullptr : present_.data(); }
  // While this stays, its fields and categories keep their places.
  std::uint64_t identity() const noexcept { return identity_.number(); }
  // While this stays too, so do its records.
  Index revision() const noexcept { return count() + replacements_; }
  // The most that a record can have, its constant included.
  Index terms(Index row) const noexcept { return row < count() ? records_[row].terms : 1; }

  const std::vector<detail::Field>& fields() const noexcept { return fields_.entries(); }
  const std::vector<detail::Category>& categories() const noexcept { return categories_.entries(); }
  const double* numbers_of(const detail::Value& value) const noexcept { return numbers_.data() + value.at; }
  // Writes its path_size bytes.
  void write_path(const detail::Name& name, char* path) const noexcept {
    const std::size_t start = name.path_size - name.size;
    names_.copy(path + start, name.size, name.at);
    if (start == 0) return;
    path[start - 1] = '.';
    write_path(nests_[name.parent], path);
  }
  std::string path_of(const detail::Field& field) const {
    std::string path(field.name.path_size, '.');
    write_path(field.name, path.data());
    return path;
  }
  std::size_t size() const noexcept { return values_.size() + numbers_.size() + records_.size(); }

  // For a message. A long path is cut, between two characters.
  std::string describe(std::string_view name) const {
    constexpr std::size_t kShown = 100;
    std::string path = path_ + std::string(name.substr(0, kShown + 1));
    if (path.size() > kShown) {
      std::size_t size = kShown;
      while (size > 0 && (path[size] & 0xc0) == 0x80) --size;
      path.resize(size);
      path += "...";
    }
    std::replace(path.begin(), path.end(), '\0', '?');
    return "the field '" + path + "'";
  }

 private:
  struct Level {
    Level() noexcept : Level(0, 0) {}
    Level(detail::Key key, std::size_t path_size) noexcept : path_size(path_size) {
      for (std::size_t kind = 0; kind < keys.size(); ++kind) keys[kind] = detail::key_of(key, kind);
    }

    std::array<detail::Key, 4> keys;  // the parents of its fields of each shape, and of its nested records
    std::size_t path_size;
    std::uint32_t nest = 0;
  };
  struct Extent {
    std::size_t first, end;  // of its values
    Index terms;
  };

  void check_source(const Records& source, const char* argument) const;
  Extent copy_record(const Records& source, Index row);

  // By its place in the nesting, and not by its path: {"a": {"b": 1}} is not {"a.b": 1}. The last
  // bits are the shape, so that not even a collision can have a value read as another kind.
  detail::Key field_key(std::string_view name, detail::Shape shape) const noexcept {
    return detail::key_of(levels_[depth_].keys[int(shape)], name) << 2 | detail::Key(shape);
  }

  std::uint32_t find_field(std::string_view name, detail::Shape shape) {
    return find_field(name, shape, field_key(name, shape));
  }
  std::uint32_t find_field(std::string_view name, detail::Shape shape, detail::Key key) {
    return fields_.find_or_add(key, [&] { return new_field(name, shape, key); });
  }
  [[gnu::noinline]] detail::Field new_field(std::string_view name, detail::Shape shape, detail::Key key) {
    check_name(name);
    const std::size_t parents = path_.size();
    const bool categorical = categorical_->count(path_.append(name)) > 0;
    path_.resize(parents);
    return {key, shape, categorical, add_name(name), 0};
  }
  detail::Name add_name(std::string_view name) {
    const auto at = std::uint32_t(names_.size());
    names_.append(name);
    return {at, std::uint32_t(name.size()), levels_[depth_].nest, std::uint32_t(path_.size() + name.size())};
  }

  [[gnu::always_inline]] Records& add(detail::Value value, Index terms) {
    detail::push(values_, value);
    terms_ += terms;
    return *this;
  }

  // It may be an amount or a name, and so is both.
  Records& whole_number(std::string_view name, std::uint32_t field, std::int64_t value) {
    count_values(name, 1);
    const detail::Key key = detail::key_of(fields_[field].key, std::uint64_t(value));
    const std::uint32_t at = categories_.find_or_add(key, [&] { return detail::Category{key, field}; });
    return add({fields_[field].key, field, at, 0, double(value)}, detail::kTermsOfANumber + 1);
  }

  // With the digits that Python would print, but for the ".0" of a whole number.
  [[gnu::noinline]] Records& number_as_text(std::string_view name, double value) {
    char digits[64];
    int size = std::snprintf(digits, sizeof digits, "%.0f", value + 0.0);
    for (int precision = 15; precision <= 17 && std::strtod(digits, nullptr) != value; ++precision)
      size = std::snprintf(digits, sizeof digits, "%.*g", precision, value);
    std::replace(digits, digits + size, ',', '.');  // whatever the locale
    return text(name, {digits, std::size_t(size)});
  }

  // So that the order in which fields came changes no sum, not even by rounding.
  void put_in_order() {
    constexpr std::size_t kShort = 8;
    detail::Value* const first = values_.data() + ended_;
    const std::size_t size = values_.size() - ended_;
    if (size > kShort) return sort_with_sets();
    // Most records are short and have no sets. Counting gives each value its place, with no branch to miss.
    detail::Value unsorted[kShort];
    std::uint8_t places[kShort];
    unsigned taken = 0;
    for (std::size_t n = 0; n < size; ++n) {
      unsorted[n] = first[n];
      places[n] = 0;
      for (std::size_t m = 0; m < size; ++m) places[n] += first[m].order < first[n].order;
      taken |= 1u << places[n];
    }
    if (taken + 1 != 1u << size) return sort_with_sets();
    for (std::size_t n = 0; n < size; ++n) first[places[n]] = unsorted[n];
  }

  [[gnu::noinline]] void sort_with_sets() {
    using detail::Value;
    const auto first = values_.begin() + ended_;
    const auto is_category = [&](const Value& a) {
      return fields_[a.field].shape == detail::Shape::category;
    };
    std::sort(first, values_.end(), [&](const Value& a, const Value& b) {
      if (a.order != b.order) return a.order < b.order;
      return is_category(a) && categories_[a.at].key < categories_[b.at].key;
    });
    const auto same_field = [](const Value& a, const Value& b) { return a.field == b.field; };
    for (auto set = first; (set = std::adjacent_find(set, values_.end(), same_field)) != values_.end();) {
      if (!is_category(*set)) {
        const std::string name = path_of(fields_[set->field]);
        drop_unended();
        throw Refusal({Code::invalid_value, describe(name).c_str(), "have one number or vector in a record"});
      }
      const auto last =
          std::find_if(set, values_.end(), [&](const Value& a) { return !same_field(a, *set); });
      const auto kept = std::unique(set, last, [](const Value& a, const Value& b) { return a.at == b.at; });
      std::for_each(set, kept, [&](Value& a) { a.number = 1 / std::sqrt(double(kept - set)); });
      set = values_.erase(kept, last);
    }
  }

  void count_values(std::string_view name, Index count) {
    if (counted_ + count > limits::kRecordValues) refuse_another_value(name);
    counted_ += count;
  }
  void check_name(std::string_view name) const {
    if (Index(path_.size() + name.size()) > limits::kLabelBytes)
      refuse(name, "have a name whose size in bytes is at most", limits::kLabelBytes);
  }
  void check_number(std::string_view name, double value) const {
    if (std::abs(value) > limits::kMagnitude) require(check_magnitude(describe(name).c_str(), value));
  }

  [[noreturn, gnu::noinline]] void refuse_another_value(std::string_view name) const {
    refuse(name, "not take its record's number of values past", limits::kRecordValues);
  }
  [[noreturn, gnu::noinline]] void refuse(std::string_view name, const char* wanted, Index bound) const {
    throw Refusal({Code::over_limit, describe(name).c_str(), wanted, {}, double(bound)});
  }

  std::shared_ptr<const Categorical> categorical_;
  detail::Interned<detail::Field> fields_;
  detail::Interned<detail::Category> categories_;
  std::vector<detail::Value> values_;
  std::vector<double> numbers_;
  std::string names_;
  std::vector<detail::Name> nests_;  // of the nested records
  std::vector<Extent> records_;
  std::vector<std::uint8_t> present_;  // a mask, which is empty until a row is removed
  detail::Identity identity_;
  // Of the records that have been replaced
  Index replacements_ = 0;
  std::size_t dead_values_ = 0;
  std::size_t dead_terms_ = 0;

  // Of the record that is being built
  std::size_t ended_ = 0;  // the values before its own
  std::array<Level, limits::kNesting + 1> levels_;
  std::string path_;
  Index depth_ = 0;
  Index counted_ = 0;
  Index terms_ = 1;
};

}  // namespace glb_fast
