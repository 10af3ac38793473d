// A catalogue of arms: checked once, kept in bytes as well, and shared by any learners and threads. A scratch
// remembers what it has found out about the last few catalogues that it was given.
#pragma once

#include <array>
#include <memory>
#include <variant>

#include "glb_fast/identity.hpp"
#include "glb_fast/numerics/allowed.hpp"
#include "glb_fast/numerics/byte_rows.hpp"

namespace glb_fast {
namespace detail {

struct Catalogue {
  static constexpr Index kChangesKept = 1024;

  // Differs for any two states of any catalogues.
  std::uint64_t fingerprint() const noexcept { return scramble(scramble(number) + std::uint64_t(changes)); }

  std::variant<std::vector<double>, std::vector<float>> numbers;
  ByteRows bytes;
  Index count = 0;
  Index measured = 0;                      // the rows that it had when its columns were measured
  std::vector<std::uint8_t> present = {};  // a mask, which is empty until a row is removed
  std::uint64_t number = Identity().number();
  // The calls that have changed it, and the row that each of the latest did. An append gives its first.
  Index changes = 0;
  std::array<Index, kChangesKept> changed_rows = {};
};

}  // namespace detail

// No call may use it while it is being changed. Bad input throws a Refusal, and changes nothing.
class ArmSet {
 public:
  // Copies the arms, in their own precision.
  explicit ArmSet(Rows arms) : dim_(arms.dim()) {
    require(check_count("the number of arms", arms.count(), 1, limits::kArmsPerCall));
    require(arms.check("arms", dim_));
    arms.visit([&](const auto* data) {
      held_.reset(new detail::Catalogue{std::vector(data, data + arms.count() * dim_), in_bytes(arms)});
    });
    held_->count = held_->measured = arms.count();
  }

  ArmSet(const ArmSet& other) : dim_(other.dim_), held_(std::make_unique<detail::Catalogue>(*other.held_)) {
    held_->number = detail::Identity().number();
  }
  ArmSet(ArmSet&&) = default;
  ArmSet& operator=(ArmSet other) noexcept {
    dim_ = other.dim_;
    held_.swap(other.held_);
    return *this;
  }

  // Valid until the next change.
  operator Rows() const noexcept {
    Rows rows = first_rows(count());
    rows.catalogue_ = held_.get();
    return rows;
  }

  // Removed rows count too.
  Index count() const noexcept { return held_->count; }
  bool is_removed(Index row) const noexcept { return !held_->present.empty() && !held_->present[row]; }

  // They take the next row numbers.
  void append(Rows arms) {
    const Index first = count();
    const Index rows = first + arms.count();
    require(check_count("the number of arms", rows, 1, limits::kArmsPerCall));
    require(arms.check("arms", dim_));
    require(check_precision("arms", arms));
    if (rows == first) return;
    // They may be rows of this catalogue, which are about to move.
    std::vector<double> copy(arms.count() * dim_);
    arms.copy_to(copy.data());
    std::visit([&](auto& numbers) { numbers.resize(rows * dim_); }, held_->numbers);
    held_->bytes.make_room(rows);
    if (!held_->present.empty()) held_->present.resize(rows, true);
    for (Index row = first; row < rows; ++row) write(row, {&copy[(row - first) * dim_], 1, dim_});
    if (rows >= 2 * held_->measured) {
      held_->bytes = in_bytes(first_rows(rows));
      held_->measured = rows;
    }
    held_->count = rows;
    note_change(first);
  }

  // It also brings back a row that was removed.
  void replace(Index row, Rows arm) {
    require(check_position("row", row, count(), Code::unknown_arm));
    require(arm.check_one("arm", dim_));
    require(check_precision("arm", arm));
    write(row, arm);
    if (is_removed(row)) held_->present[row] = true;
    note_change(row);
  }

  // No call chooses it any more. The other rows keep their numbers.
  void remove(Index row) {
    require(check_position("row", row, count(), Code::unknown_arm));
    held_->present.resize(count(), true);
    held_->present[row] = false;
  }

  // For the bindings: a copy that is to take this one's place, and so inherits what is cached about it.
  ArmSet successor() const {
    ArmSet copy(*this);
    copy.held_->number = held_->number;
    return copy;
  }

 private:
  static detail::ByteRows in_bytes(Rows arms) {
    detail::ByteRows bytes(arms);
    bytes.make_room(arms.count());
    for (Index row = 0; row < arms.count(); ++row) bytes.store(row, arms[row]);
    return bytes;
  }

  Rows first_rows(Index rows) const noexcept {
    const auto* floats = std::get_if<std::vector<float>>(&held_->numbers);
    if (floats) return {floats->data(), rows, dim_};
    return {std::get_if<std::vector<double>>(&held_->numbers)->data(), rows, dim_};
  }

  Status check_precision(const char* argument, Rows arms) const noexcept {
    const bool fits = arms.visit([&](const auto* data) {
      return std::holds_alternative<std::vector<double>>(held_->numbers) ||
             std::all_of(data, data + arms.count() * dim_, [](double x) { return std::abs(x) <= FLT_MAX; });
    });
    return check(fits, argument, "fit in float32, as the catalogue is of that precision");
  }

  void write(Index row, Rows arm) {
    arm.visit([&](const auto* data) {
      std::visit([&](auto& numbers) { std::copy_n(data, dim_, &numbers[row * dim_]); }, held_->numbers);
    });
    held_->bytes.store(row, first_rows(row + 1)[row]);
  }

  void note_change(Index row) noexcept {
    held_->changed_rows[held_->changes++ % detail::Catalogue::kChangesKept] = row;
  }

  Index dim_;
  std::unique_ptr<detail::Catalogue> held_;  // where a move leaves it, for the Rows that point to it
};

// The arms of a deciding call, or for a contextual bandit its context. Any Rows are an Offer.
//
//   bandit.select(Offer(catalogue).among(rows, count).in_context(user), arm);
class Offer : public Rows {
 public:
  template <class Source, class = std::enable_if_t<std::is_convertible_v<const Source&, Rows>>>
  Offer(const Source& source) noexcept : Rows(static_cast<Rows>(source)) {
    if (catalogue() && !catalogue()->present.empty()) present = catalogue()->present.data();
  }
  template <class Number>
  Offer(const Number* data, Index count, Index dim) noexcept : Rows(data, count, dim) {}

  // Masks and stakes still have an entry for each row, and chosen arms are still rows. Scores, means and
  // probabilities are written for the candidates, in their order.
  Offer among(const Index* rows, Index count) const noexcept {
    Offer offer = *this;
    offer.candidates = Candidates::listed(rows, count);
    return offer;
  }

  // For GLBOMD: dim() numbers that multiply every arm, entry by entry.
  Offer in_context(const double* numbers) const noexcept {
    Offer offer = *this;
    offer.context = numbers;
    return offer;
  }

  // For the library's own use, once the candidates are known to be rows.
  Status check_offered(const char* argument, Index features) const noexcept {
    if (catalogue()) return check_dim(argument, features);
    if (!candidates) return check(argument, features);
    for (const Index row : candidates) GLB_FAST_TRY((*this)[row].check(argument, features).in_row(row));
    return {};
  }

  Candidates candidates;
  const double* context = nullptr;
  Mask present = nullptr;  // the rows that have not been removed
};

}  // namespace glb_fast
