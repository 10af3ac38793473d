// What every call of the C API goes through: pointers are checked, and exceptions become statuses.
#pragma once

#include "glb_fast.h"
#include "glb_fast/glb_fast.hpp"

namespace glb_fast::c {

using namespace detail;
using Policy = PolicyOn<DenseRanker, Offer>;

// What a glb_bandit* points to.
struct Handle {
  explicit Handle(std::unique_ptr<Ranker> bandit)
      : kind(bandit->kind()),
        scratch(&bandit->scratch()),
        guard(std::make_shared<Concurrent<>>(std::move(bandit))) {
    if (kind == Kind::records)
      no_context = std::make_shared<const Records>(
          static_cast<const RecordBandit&>(*guard->read()).summary().categorical, 0);
  }
  Handle(const Handle& other, std::uint64_t seed)
      : kind(other.kind),
        attached(other.guard->read()->new_scratch(seed)),
        scratch(&*attached),
        guard(other.guard),
        no_context(other.no_context) {}

  Handle(const Handle&) = delete;

  // For the further threads of a batch, with as much room as its own scratch.
  Helpers helpers(const Ranker& core, Index count) {
    Helpers chosen;
    while (Index(spares.size()) < count) spares.push_back(core.new_scratch(0));
    for (Index n = 0; n < count; ++n) {
      spares[n].reserve(scratch->capacity());
      chosen.push_back(&spares[n]);
    }
    return chosen;
  }

  Kind kind;
  std::optional<Scratch> attached;
  Scratch* scratch;  // that one, or for the first handle the bandit's own
  std::vector<Scratch> spares;
  std::shared_ptr<Concurrent<>> guard;
  std::shared_ptr<const Records> no_context;  // what NULL stands for, to a record bandit
};

inline Handle& handle_of(const glb_bandit* bandit) noexcept {
  return *reinterpret_cast<Handle*>(const_cast<glb_bandit*>(bandit));
}

inline thread_local char last_error[512] = "";

inline glb_status fail(glb_status status, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

inline glb_status translate(Code code) noexcept {
  if (code == Code::unknown_arm) return GLB_UNKNOWN_ARM;
  return code == Code::over_limit ? GLB_OVER_LIMIT : GLB_INVALID_ARGUMENT;
}

// The pointers that a call cannot do without, and their names for the message.
struct Required {
  const char* names;
  bool present;
};

template <class... Pointers>
bool none_null(Pointers... pointers) noexcept {
  return (... && pointers);
}

#define REQUIRED(...) \
  ::glb_fast::c::Required { #__VA_ARGS__, ::glb_fast::c::none_null(__VA_ARGS__) }

// Runs work(), which returns a Status or nothing.
template <class Work>
glb_status guarded(Required required, Work&& work) noexcept {
  try {
    Status status = check(required.present, required.names, "not be NULL");
    if constexpr (std::is_void_v<decltype(work())>) {
      if (status.ok()) work();
    } else {
      if (status.ok()) status = work();
    }
    if (status.ok()) return GLB_OK;
    status.describe(last_error, sizeof last_error);
    return translate(status.code);
  } catch (const BadSnapshot& error) {
    return fail(GLB_BAD_SNAPSHOT, error.what());
  } catch (const Refusal& error) {
    return fail(translate(error.code), error.what());
  } catch (const std::invalid_argument& error) {
    return fail(GLB_INVALID_ARGUMENT, error.what());
  } catch (const std::system_error& error) {
    return fail(GLB_IO_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return fail(GLB_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(GLB_INTERNAL_ERROR, error.what());
  }
}

// By its kind, since a dynamic_cast would show in the time of a small round.
template <class Bandit>
constexpr bool is_a(Kind kind) noexcept {
  switch (kind) {
    case Kind::shared:
      return std::is_base_of_v<Bandit, GLBOMD>;
    case Kind::contextual:
      return std::is_base_of_v<Bandit, ContextualBandit>;
    case Kind::dueling:
      return std::is_base_of_v<Bandit, DuelingBandit>;
    case Kind::multinomial:
      return std::is_base_of_v<Bandit, MultinomialBandit>;
    case Kind::assortment:
      return std::is_base_of_v<Bandit, AssortmentBandit>;
    case Kind::records:
      return std::is_base_of_v<Bandit, RecordBandit>;
  }
  return false;
}

enum class Access { read, hold, write };

// Runs work(core) under the lock, if the bandit is of one of these classes.
template <Access kAccess, class Bandit, class... Others, class Work>
glb_status with(const glb_bandit* bandit, Required required, Work&& work) noexcept {
  if (!bandit) return fail(GLB_INVALID_ARGUMENT, "bandit must not be NULL");
  Concurrent<>& guard = *handle_of(bandit).guard;
  if (!is_a<Bandit>(handle_of(bandit).kind)) {
    if constexpr (sizeof...(Others) > 0) return with<kAccess, Others...>(bandit, required, work);
    return fail(GLB_WRONG_KIND, "this call is for another kind of bandit");
  }
  return guarded(required, [&] {
    if constexpr (kAccess == Access::read) return work(static_cast<const Bandit&>(*guard.read()));
    if constexpr (kAccess == Access::hold) return work(static_cast<const Bandit&>(*guard.hold()));
    if constexpr (kAccess == Access::write) return work(static_cast<Bandit&>(*guard.write()));
  });
}

inline Status check_rows(const double* input, size_t rows, Index dim) noexcept {
  GLB_FAST_TRY(check(input || dim == 0, "the features", "not be NULL"));
  return check_count("the number of rows", Index(rows), 0, limits::kArmsPerCall);
}

// Runs work(core, the handle's scratch, features), on `rows` rows.
template <class... Bandits, class Work>
glb_status decide(glb_bandit* bandit, const double* input, size_t rows, Required required,
                  Work&& work) noexcept {
  return with<Access::read, Bandits...>(bandit, required, [&](const auto& core) {
    GLB_FAST_TRY(check_rows(input, rows, core.dim()));
    return work(core, *handle_of(bandit).scratch, Rows(input, Index(rows), core.dim()));
  });
}

// Runs work(core, features) as a change.
template <class Bandit, class Work>
glb_status learn(glb_bandit* bandit, const double* input, size_t rows, Required required,
                 Work&& work) noexcept {
  return with<Access::write, Bandit>(bandit, required, [&](Bandit& core) {
    GLB_FAST_TRY(check_rows(input, rows, core.dim()));
    return work(core, Rows(input, Index(rows), core.dim()));
  });
}

// Hands a Handle of what make() returns to the caller, who gets NULL if it throws.
template <class Make>
glb_status create(glb_bandit** bandit, Required required, Make&& make) noexcept {
  if (bandit) *bandit = nullptr;
  return guarded(required, [&] { *bandit = reinterpret_cast<glb_bandit*>(new Handle(make())); });
}

// The core writes positions as the signed twin of size_t, which may alias it.
inline Index* positions(size_t* values) noexcept {
  static_assert(std::is_same_v<Index, std::make_signed_t<size_t>>);
  return reinterpret_cast<Index*>(values);
}
inline const Index* positions(const size_t* values) noexcept {
  return reinterpret_cast<const Index*>(values);
}

}  // namespace glb_fast::c
