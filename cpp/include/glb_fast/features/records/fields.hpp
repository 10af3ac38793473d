// The fields that a model has met, and how their values become terms.
#pragma once

#include "glb_fast/features/records/number_scale.hpp"
#include "glb_fast/features/records/records.hpp"
#include "glb_fast/features/records/table.hpp"

namespace glb_fast::detail {

struct KnownField {
  Key key;  // on its side
  Position next;
  Position scale;  // of its numbers
  Position names;  // the field of those that are whole
  std::uint32_t name, name_size;
  double vectors, length;  // how many it has had, and their typical length
  std::uint64_t values;    // a bit for each of its categories, by their keys

  // That follows a change of unit slowly, and a lone wild vector hardly at all.
  void observe_vector(double new_length) noexcept {
    vectors = std::min<double>(vectors + 1, practical::kYouth);
    length = vectors == 1 ? new_length
                          : length + (std::min(new_length, practical::kReach * length) - length) / vectors;
  }
};

// One field of a request, as a model sees it now. A number or a vector has several terms, counted from 0.
struct Encoding {
  Key field;
  Position known;  // 0 if the model has not met it, or had no room for it
  Side side;
  Shape shape;
  const NumberScale* scale;
  double length;
  Position names;  // the field of a number's whole values, if it has had any

  bool has_names() const noexcept { return names != 0; }
  Key key(Index term) const noexcept { return scale ? scale->key(field, int(term)) : key_of(field, term); }

  // Calls emit(term, its value), for a number or a vector.
  template <class Emit>
  void encode(const Records& records, const Value& value, Emit&& emit) const noexcept {
    if (scale) return scale->encode(value.number, side, emit);
    if (shape == Shape::number)
      return emit(0, std::clamp(std::asinh(value.number), -kLargestScore, kLargestScore));
    const double unit = length > 0 ? std::max(length, value.number / kLargestScore) : value.number;
    // Halfway, in logarithms, between counting it as one field and as a field for each position.
    const double factor = std::sqrt(std::sqrt(double(value.size))) / unit;
    const double* const numbers = records.numbers_of(value);
    for (std::uint32_t term = 0; term < value.size; ++term) emit(term, factor * numbers[term]);
  }
};

class Fields {
 public:
  // A snapshot must fit the room that it had, so no capacity here may shrink in a later release.
  explicit Fields(Index bytes)
      : known_(bytes / kBytesForAField), names_(bytes / 8), scales_(bytes * 3 / 4 / kBytesForAScale) {
    known_.add({constant_key(Side::context), 0, 0, 0, 0, 0, 0, 0, 0});
    known_.add({constant_key(Side::action), 0, 0, 0, 0, 0, 0, 0, 0});
  }
  // What it may take in fact.
  Index most_bytes() const noexcept {
    return known_.capacity() * Table<KnownField>::kBytesEach + names_.capacity() +
           scales_.capacity() * sizeof(NumberScale);
  }

  static Encoding constant(Side side) noexcept {
    return {constant_key(side), 1 + Position(side), side, Shape::category, nullptr, 0, 0};
  }
  static bool is_constant(Position known) noexcept { return known == 1 || known == 2; }

  Encoding encoding(const Field& field, Side side) const noexcept {
    const Key key = on_side(side, field.key);
    const Position at = known_.find(key);
    const bool is_number = field.shape == Shape::number;
    return {key, at, side, field.shape, is_number ? scale(at) : nullptr, known_[at].length, known_[at].names};
  }

  // A whole number may be an id. So it is a category too, of a field whose prior is learned apart.
  Encoding names_of(const Encoding& number) const noexcept {
    return categories_at(number.names, number.side);
  }

  // From 2 to about 32.
  bool has_few_values(Position at) const noexcept {
    constexpr int kMostBits = 28;
    const int bits = __builtin_popcountll(known_[at].values);
    return bits > 1 && bits <= kMostBits;
  }

  // The field whose values are pairs of theirs.
  Encoding together(const Encoding& a, const Encoding& b) const noexcept {
    return categories_at(known_.find(key_of(a.field, b.field)), a.side);
  }
  // The same, but meets it. Such fields leave half of the room to the requests' own.
  Encoding together(const Encoding& a, const Encoding& b) noexcept {
    constexpr std::string_view kAnd = " & ";
    const std::string_view first = name(a.known);
    const std::string_view second = name(b.known);
    const std::size_t name_size = first.size() + kAnd.size() + second.size();
    const bool has_room =
        2 * size() < known_.capacity() && 2 * (names_.size() + name_size) < names_.capacity();
    if (!has_room || a.known == 0) return std::as_const(*this).together(a, b);
    const Position at = meet(key_of(a.field, b.field), std::uint32_t(name_size), [&](char* to) {
      for (const std::string_view part : {first, kAnd, second}) to += part.copy(to, part.size());
    });
    return categories_at(at, a.side);
  }

  void observe(const Records& records, const Value& value, Side side) noexcept {
    const Field& field = records.fields()[value.field];
    const auto write_name = [&](char* to) { records.write_path(field.name, to); };
    const Position at = meet(on_side(side, field.key), field.name.path_size, write_name);
    if (at == 0) return;
    KnownField& known = known_[at];
    if (field.shape == Shape::category)
      known.values |= std::uint64_t{1} << records.categories()[value.at].key % 64;
    if (field.shape == Shape::vector) known.observe_vector(value.number);
    if (field.shape != Shape::number) return;
    NumberScale* const scale = find_or_add_scale(at);
    if (scale) scale->observe(value.number);
    // The two values of a binary field are categories already, unless they are too long for a double.
    const bool is_flag = scale && scale->column.is_binary() && std::abs(value.number) < 0x1p53;
    if (known.names == 0 && value.at != kNoName && !is_flag)
      known.names = meet(key_of(known.key, kNoName), field.name.path_size, write_name);
  }

  // Takes in another model's field, without its scale.
  Position take_in(const Fields& other, Position theirs) noexcept {
    const KnownField& field = other.known_[theirs];
    const Position at =
        meet(field.key, field.name_size, [&](char* to) { other.name(theirs).copy(to, field.name_size); });
    if (at == 0) return 0;
    if (field.vectors > known_[at].vectors) {
      known_[at].vectors = field.vectors;
      known_[at].length = field.length;
    }
    known_[at].values |= field.values;
    if (field.names != 0 && other.known_[field.names].names == 0)
      known_[at].names = take_in(other, field.names);
    return at;
  }

  // Null if there is no room.
  NumberScale* find_or_add_scale(Position at) noexcept {
    Position& scale = known_[at].scale;
    if (scale == 0 && scales_.size() < scales_.capacity()) {
      scales_.emplace_back();
      scale = Position(scales_.size());
    }
    return scale ? &scales_[scale - 1] : nullptr;
  }

  Position find(Key key) const noexcept { return known_.find(key); }
  Position size() const noexcept { return known_.size(); }
  Key key(Position at) const noexcept { return known_[at].key; }
  std::string_view name(Position at) const noexcept {
    return {names_.data() + known_[at].name, known_[at].name_size};
  }
  const NumberScale* scale(Position at) const noexcept {
    return known_[at].scale ? &scales_[known_[at].scale - 1] : nullptr;
  }

  // With transfer_scale(scale) for each number.
  template <class Archive, class TransferScale>
  void transfer(Archive& archive, TransferScale&& transfer_scale) {
    const auto transfer_size = [&](auto& list) {
      auto size = Index(list.size());
      archive.count(size, Index(list.capacity()));
      archive.expect(size <= archive.room());
      if (size != Index(list.size())) list.resize(size);
    };
    transfer_size(names_);
    archive.copy(names_.data(), names_.size());
    transfer_size(scales_);
    for (NumberScale& scale : scales_) transfer_scale(scale);
    known_.transfer(archive, 2, [&](KnownField& field) {
      archive.count(field.scale, scales_.size());
      archive.count(field.name, names_.size());
      archive.count(field.name_size, names_.size() - field.name);
      archive.non_negative(field.vectors);
      archive.non_negative(field.length);
    });
  }
  template <class Archive>
  void transfer_categories(Archive& archive) {
    for (Position at = 1; at <= size(); ++at) {
      archive.count(known_[at].names, size());
      archive.word(known_[at].values);
    }
  }

 private:
  static constexpr Index kBytesForAField = 384;
  static constexpr Index kBytesForAScale = 632;

  Encoding categories_at(Position at, Side side) const noexcept {
    return {known_[at].key, at, side, Shape::category, nullptr, 0, 0};
  }

  // 0 if there is no room.
  template <class WriteName>
  Position meet(Key key, std::uint32_t name_size, WriteName&& write_name) noexcept {
    if (const Position at = known_.find(key)) return at;
    if (known_.is_full() || names_.size() + name_size > names_.capacity()) return 0;
    const auto first = std::uint32_t(names_.size());
    names_.resize(first + name_size);
    write_name(names_.data() + first);
    return known_.add({key, 0, 0, 0, first, name_size, 0, 0, 0});
  }

  Table<KnownField> known_;
  Reserved<char> names_;
  Reserved<NumberScale> scales_;
};

}  // namespace glb_fast::detail
