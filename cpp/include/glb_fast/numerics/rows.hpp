// Borrowed views of the caller's features, in double or single precision.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "glb_fast/numerics/random.hpp"
#include "glb_fast/numerics/vectors.hpp"
#include "glb_fast/status.hpp"

namespace glb_fast {
namespace detail {
struct Catalogue;
}

// `count` rows of `dim` numbers, one row after the other. A single vector is one row.
class Rows {
 public:
  constexpr Rows(const double* data, Index count, Index dim) noexcept
      : doubles_(data), count_(count), dim_(dim) {}
  constexpr Rows(const float* data, Index count, Index dim) noexcept
      : floats_(data), count_(count), dim_(dim) {}

  // From a row-major Eigen matrix, one of its rows, or a vector.
  template <class Derived>
  Rows(const Eigen::DenseBase<Derived>& dense) noexcept
      : Rows(dense.derived().data(), Derived::IsVectorAtCompileTime ? 1 : dense.rows(),
             Derived::IsVectorAtCompileTime ? dense.size() : dense.cols()) {
    static_assert(Derived::InnerStrideAtCompileTime == 1 &&
                      (Derived::IsVectorAtCompileTime ||
                       (Derived::IsRowMajor && std::is_base_of_v<Eigen::PlainObjectBase<Derived>, Derived>)),
                  "features must be a contiguous vector or a whole row-major matrix");
  }

  Index count() const noexcept { return count_; }
  Index dim() const noexcept { return dim_; }
  // Null but for the rows of an ArmSet, which are checked.
  const detail::Catalogue* catalogue() const noexcept { return catalogue_; }

  // Calls read(first number), as a const double* or a const float*.
  template <class Read>
  auto visit(Read&& read) const {
    return floats_ ? read(floats_) : read(doubles_);
  }

  Rows operator[](Index row) const noexcept {
    return visit([&](const auto* data) { return Rows(data + row * dim_, 1, dim_); });
  }

  // GCC drops the call of a function that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] void prefetch() const noexcept {
    const char* const first = visit([](const auto* data) { return reinterpret_cast<const char*>(data); });
    const Index bytes = count_ * dim_ * (floats_ ? sizeof(float) : sizeof(double));
    for (Index line = 0; line < bytes; line += 64) __builtin_prefetch(first + line);
  }

  void copy_to(double* out) const noexcept {
    visit([&](const auto* data) { std::copy_n(data, count_ * dim_, out); });
  }

  // One row, with zeros up to a whole block. It is written in blocks, as it will be read: a load that spans
  // several recent stores has to wait for them.
  void copy_padded_to(Vector& out) const noexcept {
    visit([&](const auto* data) {
      using Numbers = Eigen::Array<std::decay_t<decltype(*data)>, detail::kBlock, 1>;
      Index j = 0;
      for (; j + detail::kBlock <= dim_; j += detail::kBlock)
        detail::block_at(&out[j]) = Numbers::Map(data + j).template cast<double>();
      const auto at = [&](Index lane) { return j + lane < dim_ ? double(data[j + lane]) : 0; };
      if (j < dim_) detail::block_at(&out[j]) = detail::Block(at(0), at(1), at(2), 0);
    });
  }

  Index nonzeros() const noexcept {
    return visit([&](const auto* data) { return count_ * dim_ - std::count(data, data + count_ * dim_, 0); });
  }

  // Equal for equal numbers in either precision, and 0 if they are all zero.
  std::uint64_t fingerprint() const noexcept {
    return visit([&](const auto* data) {
      std::uint64_t print = 0;
      for (Index j = 0; j < count_ * dim_; ++j) {
        print += data[j] == 0
                     ? 0
                     : detail::scramble(detail::bits_of(data[j]) + std::uint64_t(j) * detail::kGoldenWord);
      }
      return print;
    });
  }

  Status check_dim(const char* argument, Index dim) const noexcept {
    if (dim_ == dim) return {};
    return {Code::wrong_shape, argument, "have a feature count of", double(dim_), double(dim)};
  }

  EIGEN_ALWAYS_INLINE Status check(const char* argument, Index dim) const noexcept {
    GLB_FAST_TRY(check_dim(argument, dim));
    return visit([&](const auto* data) {
      const auto* end = data + count_ * dim_;
      // Sizes order as their bits do, with NaN above all. Nothing here branches, so that it vectorises.
      std::uint64_t room = 0;
      for (const auto* x = data; x != end; ++x)
        room |= detail::bits_of(limits::kMagnitude) - detail::bits_of(std::abs(double(*x)));
      if (std::int64_t(room) >= 0) return Status{};
      const auto* bad =
          std::find_if(data, end, [](double x) { return !(std::abs(x) <= limits::kMagnitude); });
      return check_magnitude(argument, *bad).in_row(count_ > 1 ? (bad - data) / dim_ : -1);
    });
  }

  EIGEN_ALWAYS_INLINE Status check_one(const char* argument, Index dim) const noexcept {
    if (count_ != 1) return {Code::wrong_shape, argument, "have a row count of", double(count_), 1.0};
    return check(argument, dim);
  }

 private:
  friend class ArmSet;

  const double* doubles_ = nullptr;
  const float* floats_ = nullptr;
  Index count_, dim_;
  const detail::Catalogue* catalogue_ = nullptr;
};

}  // namespace glb_fast
