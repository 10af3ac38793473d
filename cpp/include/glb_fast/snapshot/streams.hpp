// The two directions of an Archive. Bytes pass through a small buffer, so that a snapshot never needs a
// second copy of the model.
//
// A section is a tag of four letters, its size in eight bytes, and then that many bytes.
#pragma once

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "glb_fast/limits.hpp"
#include "glb_fast/snapshot/checksum.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "snapshots are little-endian");

namespace glb_fast {

// Bytes that are not a whole, unaltered snapshot of a known version.
struct [[gnu::visibility("default")]] BadSnapshot : std::invalid_argument {
  explicit BadSnapshot(const std::string& why) : std::invalid_argument("cannot read the snapshot: " + why) {}
};

// Takes the next bytes of a snapshot.
using Sink = std::function<void(std::string_view)>;
// Writes the next bytes of a snapshot, as many as are asked for unless they end, and returns their count.
using Source = std::function<std::size_t(char*, std::size_t)>;

namespace detail {

inline constexpr std::size_t kTagBytes = 4;
inline constexpr std::size_t kBufferBytes = 1 << 16;

// Sizes come before what they measure, so it is handed everything twice: first to count and check, and after
// start() to write. It never changes the values.
class Output {
 public:
  std::uint64_t position() const noexcept { return position_; }
  void start(Sink sink) {
    sink_ = std::move(sink);
    position_ = sections_ = 0;
  }
  void finish() {
    const std::uint32_t crc = checksum(buffer_, crc_);
    sink_(buffer_.append(reinterpret_cast<const char*>(&crc), sizeof crc));
  }

  void copy(const void* from, std::size_t size) {
    position_ += size;
    if (!sink_) return;
    for (std::string_view rest(static_cast<const char*>(from), size); !rest.empty();) {
      const std::string_view piece = rest.substr(0, kBufferBytes - buffer_.size());
      buffer_ += piece;
      rest.remove_prefix(piece.size());
      if (buffer_.size() == kBufferBytes) {
        crc_ = checksum(buffer_, crc_);
        sink_(buffer_);
        buffer_.clear();
      }
    }
  }

  template <class Body>
  void section(const char* tag, Body&& body) {
    if (!sink_) sizes_.emplace_back();
    const std::size_t index = sections_++;
    copy(tag, kTagBytes);
    copy(&sizes_[index], sizeof sizes_[index]);
    const std::uint64_t start = position_;
    body();
    sizes_[index] = position_ - start;
  }
  template <class Body>
  bool added_section(const char* tag, Body&& body) {
    section(tag, body);
    return true;
  }

  template <class Value>
  void set(Value&, Value) {}
  // Better to fail now than to replace a good file with one that will not load.
  void expect(bool holds) const {
    if (!holds) throw std::runtime_error("cannot write a snapshot: the learner's numbers have overflowed");
  }
  Index room() const { return limits::kStateBytes; }

 private:
  Sink sink_;
  std::string buffer_;
  std::vector<std::uint64_t> sizes_;  // of the sections
  std::size_t sections_ = 0;
  std::uint64_t position_ = 0;
  std::uint32_t crc_ = 0;
};

// Reads the `size` bytes between a snapshot's header, whose checksum is `crc`, and its own checksum.
class Input {
 public:
  Input(const Source& source, std::uint64_t size, std::uint32_t crc)
      : source_(source), left_(size), unread_(size), crc_(crc) {}

  // A null `to` skips the bytes.
  [[gnu::always_inline]] void copy(void* to, std::size_t size) {
    expect(size <= left_);
    left_ -= size;
    if (!to || size >= ready_.size()) return copy_in_pieces(static_cast<char*>(to), size);
    std::memcpy(to, ready_.data(), size);
    ready_.remove_prefix(size);
  }

  template <class Body>
  void section(const char* tag, Body&& body) {
    if (!added_section(tag, body)) {
      refuse_unknown_section();
      expect(false);
    }
  }

  // Returns false, having read nothing, if the snapshot is from before this section.
  template <class Body>
  bool added_section(const char* tag, Body&& body) {
    if (!next_section_is(tag)) return false;
    const std::uint64_t after = left_ - section_size_;
    tag_.clear();
    body();
    expect(left_ == after);
    return true;
  }

  void expect_end() {
    next_section_is("");
    refuse_unknown_section();
    expect(left_ == 0);
  }

  // Reads on to the end, from wherever it stands.
  void verify_checksum() {
    while (unread_ > 0) refill();
    std::uint32_t stated;
    read(reinterpret_cast<char*>(&stated), sizeof stated);
    if (stated != crc_) throw BadSnapshot("its checksum fails, so it was altered or damaged");
  }

  template <class Value>
  void set(Value& value, Value stored) {
    value = stored;
  }
  [[gnu::always_inline]] void expect(bool holds) const {
    if (!holds) refuse_value();
  }
  Index room() const { return Index(left_); }

 private:
  [[noreturn, gnu::noinline]] static void refuse_value() {
    throw BadSnapshot("it holds a value that no learner has");
  }

  [[gnu::noinline]] void copy_in_pieces(char* to, std::size_t size) {
    while (size > 0) {
      if (ready_.empty()) refill();
      const std::size_t count = to ? ready_.copy(to, size) : std::min(size, ready_.size());
      ready_.remove_prefix(count);
      size -= count;
      if (to) to += count;
    }
  }

  // A section whose tag starts in lower case is one that a release may do without.
  bool next_section_is(std::string_view wanted) {
    while (tag_.empty() && left_ > 0) {
      tag_.resize(kTagBytes);
      copy(tag_.data(), kTagBytes);
      copy(&section_size_, sizeof section_size_);
      expect(section_size_ <= left_);
      expect(
          std::all_of(tag_.begin(), tag_.end(), [](char letter) { return letter >= 'A' && letter <= 'z'; }));
      if (tag_[0] >= 'a' && tag_ != wanted) {
        copy(nullptr, section_size_);
        tag_.clear();
      }
    }
    return !tag_.empty() && tag_ == wanted;
  }

  void refuse_unknown_section() const {
    if (tag_.empty()) return;
    throw BadSnapshot("it has a section " + tag_ +
                      " that this release does not expect: a newer glb_fast wrote it");
  }

  void refill() {
    buffer_.resize(std::min<std::uint64_t>(kBufferBytes, unread_));
    read(buffer_.data(), buffer_.size());
    ready_ = buffer_;
    unread_ -= buffer_.size();
    crc_ = checksum(ready_, crc_);
  }

  void read(char* to, std::size_t size) const {
    if (source_(to, size) != size) throw BadSnapshot("it is cut short");
  }

  const Source& source_;
  std::string buffer_;
  std::string_view ready_;       // the part of the buffer that is not yet handed out
  std::uint64_t left_, unread_;  // to hand out, and to take from the source
  std::uint32_t crc_;
  std::string tag_;  // of a section whose heading is read, and whose body is not
  std::uint64_t section_size_ = 0;
};

}  // namespace detail
}  // namespace glb_fast
