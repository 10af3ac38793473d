// The fields of a snapshot as bytes. A class lists its fields once, in transfer(), for both directions.
#pragma once

#include <cmath>
#include <optional>

#include "glb_fast/snapshot/streams.hpp"

namespace glb_fast::detail {

// A Stream moves raw bytes, and says what to do about a value that is out of range.
template <class Stream>
class Archive : public Stream {
 public:
  using Stream::Stream;

  template <class Plain>
  void word(Plain& value) {
    this->copy(&value, sizeof value);
  }

  template <class Integer>
  void count(Integer& value, std::int64_t most) {
    auto stored = std::int64_t(value);
    word(stored);
    this->expect(stored >= 0 && stored <= most);
    this->set(value, Integer(stored));
  }

  // An enumerator or a flag, in one byte.
  template <class Choice>
  void choice(Choice& value, Choice last) {
    auto stored = std::uint8_t(value);
    word(stored);
    this->expect(stored <= std::uint8_t(last));
    this->set(value, Choice(stored));
  }

  void numbers(double* values, Index size) {
    this->copy(values, sizeof(double) * size);
    for (Index k = 0; k < size; ++k) this->expect(std::isfinite(values[k]));
  }
  void positives(double* values, Index size) {
    numbers(values, size);
    for (Index k = 0; k < size; ++k) this->expect(values[k] > 0);
  }
  void number(double& value) { numbers(&value, 1); }
  void non_negatives(double* values, Index size) {
    numbers(values, size);
    for (Index k = 0; k < size; ++k) this->expect(values[k] >= 0);
  }
  void non_negative(double& value) { non_negatives(&value, 1); }

  template <class Plain>
  void maybe(std::optional<Plain>& value) {
    bool present = value.has_value();
    choice(present, true);
    if (!present) return;
    if (!value) value.emplace();
    word(*value);
  }

  void text(std::string& value, Index most) {
    auto size = Index(value.size());
    count(size, most);
    if (size != Index(value.size())) {
      this->expect(size <= this->room());
      value.resize(size);
    }
    this->copy(value.data(), size);
  }
};

}  // namespace glb_fast::detail
