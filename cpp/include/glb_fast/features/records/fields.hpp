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
  std::uint32_t name, name_size;
  double vectors, length;  // how many it has had, and their typical length

  // That follows a change of unit slowly, and a lone wild vector hardly at all.
  void observe_vector(double new_length) noexcept {
    constexpr double kMemory = 1000;
    constexpr double kLargestRatio = 4;
    vectors = std::min(vectors + 1, kMemory);
    length = vectors == 1 ? new_length
                          : length + (std::min(new_length, kLargestRatio * length) - length) / vectors;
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

  Key key(Index term) const noexcept { return scale ? scale->key(field, int(term)) : key_of(field, term); }

  // Calls emit(term, its value), for a number or a vector.
  template <class Emit>
  void encode(const Records& records, const Value& value, Emit&& emit) const noexcept {
    constexpr double kLargest = 3;  // times the typical size
    if (scale) return scale->encode(value.number, side, emit);
    if (shape == Shape::number) return emit(0, std::clamp(std::asinh(value.number), -kLargest, kLargest));
    const double unit = length > 0 ? std::max(length, value.number / kLargest) : value.number;
    // Halfway, in logarithms, between counting it as one field and as a field for each position.
    const double factor = std::sqrt(std::sqrt(double(value.size))) / unit;
    const double* const numbers = records.numbers_of(value);
    for (std::uint32_t term = 0; term < value.size; ++term) emit(term, factor * numbers[term]);
  }
};

class Fields {
 public:
  explicit Fields(Index bytes)
      : known_(bytes / 8 / Table<KnownField>::kBytesEach),
        names_(bytes / 8),
        scales_(bytes * 3 / 4 / sizeof(NumberScale)) {
    known_.add({constant_key(Side::context), 0, 0, 0, 0, 0, 0});
    known_.add({constant_key(Side::action), 0, 0, 0, 0, 0, 0});
  }

  static Encoding constant(Side side) noexcept {
    return {constant_key(side), 1 + Position(side), side, Shape::category, nullptr, 0};
  }
  static bool is_constant(Position known) noexcept { return known == 1 || known == 2; }

  Encoding encoding(const Field& field, Side side) const noexcept {
    const Key key = on_side(side, field.key);
    const Position at = known_.find(key);
    return {
        key, at, side, field.shape, field.shape == Shape::number ? scale(at) : nullptr, known_[at].length};
  }

  void observe(const Records& records, const Value& value, Side side) noexcept {
    const Field& field = records.fields()[value.field];
    const Position at = meet(on_side(side, field.key), field.name.path_size,
                             [&](char* to) { records.write_path(field.name, to); });
    if (at == 0) return;
    if (field.shape == Shape::vector) known_[at].observe_vector(value.number);
    if (field.shape != Shape::number) return;
    if (NumberScale* const scale = find_or_add_scale(at)) scale->observe(value.number);
  }

  // Takes in another model's field. Of two scales it keeps the one that has seen more.
  Position take_in(const Fields& other, Position theirs) noexcept {
    const KnownField& field = other.known_[theirs];
    const Position at =
        meet(field.key, field.name_size, [&](char* to) { other.name(theirs).copy(to, field.name_size); });
    if (at == 0) return 0;
    if (field.vectors > known_[at].vectors) {
      known_[at].vectors = field.vectors;
      known_[at].length = field.length;
    }
    if (const NumberScale* const offered = other.scale(theirs)) {
      NumberScale* const kept = find_or_add_scale(at);
      if (kept && offered->count() > kept->count()) *kept = *offered;
    }
    return at;
  }

  Position size() const noexcept { return known_.size(); }
  Key key(Position at) const noexcept { return known_[at].key; }
  std::string_view name(Position at) const noexcept {
    return {names_.data() + known_[at].name, known_[at].name_size};
  }
  const NumberScale* scale(Position at) const noexcept {
    return known_[at].scale ? &scales_[known_[at].scale - 1] : nullptr;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    const auto transfer_size = [&](auto& list) {
      auto size = Index(list.size());
      archive.count(size, Index(list.capacity()));
      archive.expect(size <= archive.room());
      if (size != Index(list.size())) list.resize(size);
    };
    transfer_size(names_);
    archive.copy(names_.data(), names_.size());
    transfer_size(scales_);
    for (NumberScale& scale : scales_) scale.transfer(archive);
    known_.transfer(archive, 2, [&](KnownField& field) {
      archive.count(field.scale, scales_.size());
      archive.count(field.name, names_.size());
      archive.count(field.name_size, names_.size() - field.name);
      archive.non_negative(field.vectors);
      archive.non_negative(field.length);
    });
  }

 private:
  // 0 if there is no room.
  template <class WriteName>
  Position meet(Key key, std::uint32_t name_size, WriteName&& write_name) noexcept {
    if (const Position at = known_.find(key)) return at;
    if (known_.is_full() || names_.size() + name_size > names_.capacity()) return 0;
    const auto first = std::uint32_t(names_.size());
    names_.resize(first + name_size);
    write_name(names_.data() + first);
    return known_.add({key, 0, 0, first, name_size, 0, 0});
  }

  NumberScale* find_or_add_scale(Position at) noexcept {
    Position& scale = known_[at].scale;
    if (scale == 0 && scales_.size() < scales_.capacity()) {
      scales_.emplace_back();
      scale = Position(scales_.size());
    }
    return scale ? &scales_[scale - 1] : nullptr;
  }

  Table<KnownField> known_;
  Reserved<char> names_;
  Reserved<NumberScale> scales_;
};

}  // namespace glb_fast::detail
