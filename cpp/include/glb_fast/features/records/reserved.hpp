// A vector that takes its whole capacity as addresses at the start, and memory only as it is written to.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace glb_fast::detail {

template <class Element>
struct Reserved : std::vector<Element> {
  explicit Reserved(std::size_t room) {
    this->reserve(room);
    ask_for_huge_pages();
  }
  Reserved(const Reserved& other) : Reserved(other.capacity()) { this->assign(other.begin(), other.end()); }
  Reserved(Reserved&&) = default;
  Reserved& operator=(Reserved other) noexcept {
    this->swap(other);
    return *this;
  }

 private:
  // Scattered reads of small pages wait mostly for their addresses to be translated. The first bytes keep
  // small ones, so that a small model stays small.
  void ask_for_huge_pages() noexcept {
#ifdef MADV_HUGEPAGE
    constexpr std::uintptr_t kPage = 2 << 20, kSmall = 1 << 16;
    const auto start = reinterpret_cast<std::uintptr_t>(this->data());
    const std::uintptr_t first = (start + kSmall + kPage - 1) / kPage * kPage,
                         last = (start + this->capacity() * sizeof(Element)) / kPage * kPage;
    if (first < last) ::madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
  }
};

}  // namespace glb_fast::detail
