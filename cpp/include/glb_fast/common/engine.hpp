// What the public classes know of any model.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "glb_fast/common/history.hpp"
#include "glb_fast/common/options.hpp"
#include "glb_fast/common/stakes.hpp"
#include "glb_fast/linkage.hpp"

namespace glb_fast {

namespace detail {

// A value that one thread writes while others may read it, as a snapshot reads a bandit's own stream.
template <class Value>
class Relaxed {
 public:
  Relaxed(Value value) noexcept : value_(value) {}
  Relaxed(const Relaxed& other) noexcept : value_(Value(other)) {}
  Relaxed& operator=(const Relaxed& other) noexcept { return *this = Value(other); }
  Relaxed& operator=(Value value) noexcept {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  operator Value() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Value> value_;
};

// The part of a model that is alike in all, and is read without asking its engine.
struct Summary {
  Summary(Kind kind, const Options& options) : kind(kind), options(options) {}

  Kind kind;
  Options options;
  History history;
  std::int64_t rounds = 0;
  std::int64_t alarms = 0;
  std::int64_t changes = 0;
  bool intact = false;  // whether the options and the data so far leave a proof of coverage intact
  std::string metadata;
  std::string columns;
  std::string seen;
};

// The part of a scratch that is alike in all.
class AnyScratch {
 public:
  explicit AnyScratch(Kind kind) : kind(kind), stream(Random()) {}
  virtual ~AnyScratch() = default;

  void reserve(Index arms) {
    require(check_count("the number of arms", arms, 0, limits::kArmsPerCall));
    if (arms <= capacity_) return;
    grow(arms);
    capacity_ = arms;
  }
  Index capacity() const noexcept { return capacity_; }

  Status check_suits(bool is_alike) const noexcept {
    return check(is_alike, "scratch", "come from a bandit of the same class, sizes and way of exploring");
  }

  // Without a seed, from the operating system.
  void reseed(std::optional<std::uint64_t> seed) {
    stream = Random::from(seed);
    is_seeded = seed.has_value();
  }

  // A forked process goes its own way, unless there is a seed.
  void notice_fork() noexcept {
    const std::uint64_t salt = fork_salt();
    if (salt == salt_) return;
    salt_ = salt;
    if (!is_seeded) stream = Random(Random(stream).word() ^ salt);
  }

  const Kind kind;
  Relaxed<Random> stream;
  bool is_seeded = false;

 private:
  virtual void grow(Index arms) = 0;

  Relaxed<Index> capacity_ = 0;
  std::uint64_t salt_ = fork_salt();
};

class Engine;

// A model to merge, and where it keeps each of the merged model's arms: −1 for one that it lacks.
struct EngineBranch {
  const Engine* engine;
  std::vector<Index> positions;
};

// A model, with the code that works on it. A call that changes it takes the scratch of the model's own
// bandit.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual Summary& summary() noexcept = 0;
  virtual std::unique_ptr<Engine> copy() const = 0;
  virtual std::unique_ptr<AnyScratch> new_scratch(bool learns) const = 0;
  // Takes options that differ from the model's in epsilon, confidence_scale or half_life. Throws Refusal.
  virtual void retune(AnyScratch& own, const Options& options) = 0;
  // Into a newly made model, of others that are like it. `base` may be null.
  virtual void merge(AnyScratch& own, const std::vector<EngineBranch>& branches,
                     const EngineBranch* base) = 0;
};

enum class Decision { select, sample };

// The decisions of an engine on its kind of input. bandits/policy.hpp describes them.
template <class Input>
class EngineOn : public Engine {
 public:
  virtual Status select(AnyScratch&, const Input&, Index& arm, Mask, Stakes) const noexcept = 0;
  virtual Status probabilities(AnyScratch&, const Input&, double* chances, Mask, Stakes) const noexcept = 0;
  virtual Status sample(AnyScratch&, const Input&, Index& arm, double& chance, Mask,
                        Stakes) const noexcept = 0;
  virtual Status sample_slate(AnyScratch&, const Input&, Index& count, Index* slate, double* chances, Mask,
                              Stakes) const noexcept = 0;
  virtual Status rank(AnyScratch&, const Input&, Index& count, Index* best, Mask, Stakes) const noexcept = 0;
  // Moves a stream on as select() or sample() would, and returns false if only that call can tell how far.
  virtual bool skip(Decision decision, Random& stream) const noexcept = 0;
  virtual Status scores(AnyScratch&, const Input&, double* scores) const noexcept = 0;
  virtual Status predict(AnyScratch&, const Input&, double* means) const noexcept = 0;
  virtual Status interval(AnyScratch&, const Input&, double* lows, double* highs) const noexcept = 0;
};

}  // namespace detail
}  // namespace glb_fast
