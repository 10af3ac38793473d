// How a call reports bad input without throwing or allocating.
#pragma once

#include <cmath>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>

#include "glb_fast/limits.hpp"

namespace glb_fast {

enum class Code { ok, invalid_value, wrong_shape, unknown_arm, over_limit, interrupted };

// Reads as "<argument> must <wanted> <bound>, got <got> in row <row>". A failed call changes nothing.
struct [[nodiscard]] Status {
  Code code = Code::ok;
  const char* argument = "";
  const char* wanted = "";
  std::optional<double> got = {};
  std::optional<double> bound = {};
  Index row = -1;

  bool ok() const noexcept { return code == Code::ok; }

  Status in_row(Index index) const noexcept { return {code, argument, wanted, got, bound, index}; }

  void describe(char* text, std::size_t size) const noexcept {
    char bound_text[32] = "";
    char got_text[40] = "";
    char row_text[32] = "";
    if (bound) std::snprintf(bound_text, sizeof bound_text, " %.12g", *bound);
    if (got) std::snprintf(got_text, sizeof got_text, ", got %.12g", *got);
    if (row >= 0) std::snprintf(row_text, sizeof row_text, " in row %td", row);
    std::snprintf(text, size, "%s must %s%s%s%s", argument, wanted, bound_text, got_text, row_text);
  }

  std::string message() const {
    char text[256];
    describe(text, sizeof text);
    return ok() ? "ok" : text;
  }
};

#define GLB_FAST_TRY(call)                                                        \
  do {                                                                            \
    if (const ::glb_fast::Status status_ = (call); !status_.ok()) return status_; \
  } while (false)

// What the calls that may allocate (constructors, reserve, add_arm, snapshots) throw on bad input.
struct [[gnu::visibility("default")]] Refusal : std::invalid_argument {
  explicit Refusal(const Status& status) : std::invalid_argument(status.message()), code(status.code) {}
  Code code;
};

inline void require(const Status& status) {
  if (!status.ok()) throw Refusal(status);
}

inline Status check(bool holds, const char* argument, const char* wanted,
                    std::optional<double> got = {}) noexcept {
  return holds ? Status{} : Status{Code::invalid_value, argument, wanted, got};
}

inline Status check_count(const char* argument, Index count, Index least, Index most) noexcept {
  if (count < least) return {Code::invalid_value, argument, "be at least", double(count), double(least)};
  if (count > most) return {Code::over_limit, argument, "be at most", double(count), double(most)};
  return {};
}

inline Status check_position(const char* argument, Index position, Index count,
                             Code code = Code::invalid_value) noexcept {
  if (position >= 0 && position < count) return {};
  return {code, argument, "be a position from 0 to", double(position), double(count - 1)};
}

inline Status check_magnitude(const char* argument, double value) noexcept {
  if (std::abs(value) <= limits::kMagnitude) return {};
  return {Code::invalid_value, argument, "be finite and in magnitude at most", value, limits::kMagnitude};
}

inline Status check_non_negative(const char* argument, double value) noexcept {
  GLB_FAST_TRY(check_magnitude(argument, value));
  return check(value >= 0, argument, "not be negative", value);
}

}  // namespace glb_fast
