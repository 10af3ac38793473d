// What every bandit is: a model, and a scratch of its own.
//
// Each deciding call has two forms. One takes the caller's Scratch first, and is const. The other uses the
// bandit's own, whose random stream a snapshot saves. Neither throws nor allocates.
#pragma once

#include "glb_fast/bandits/scratch.hpp"

namespace glb_fast {

class Ranker {
 public:
  static constexpr Index kDefaultCapacity = 1024;

  virtual ~Ranker() = default;
  // An independent bandit in the same state. With a seed, it repeats the original's random draws.
  virtual std::unique_ptr<Ranker> copy() const = 0;

  Kind kind() const noexcept { return summary_->kind; }
  const Options& options() const noexcept { return summary_->options; }
  std::int64_t rounds() const noexcept { return summary_->rounds; }

  // How often it has found that something it had learned no longer holds, and has reopened that.
  std::int64_t changes() const noexcept { return summary_->changes; }
  // How often the certified set has turned out empty.
  std::int64_t alarms() const noexcept { return summary_->alarms; }
  // Whether the options and the data so far leave the proof of coverage intact.
  bool guaranteed() const noexcept { return summary_->intact && summary_->alarms == 0; }

  // The options that can change. A new half-life costs O(d³) for each ellipsoid.
  void set_epsilon(double value) { set(&Options::epsilon, value); }
  void set_confidence_scale(double value) { set(&Options::confidence_scale, value); }
  void set_half_life(std::optional<double> value) { set(&Options::half_life, value); }

  // Any text of the user's, saved with the snapshot.
  const std::string& metadata() const noexcept { return summary_->metadata; }
  void set_metadata(std::string text) {
    require(check_count("the size of metadata in bytes", Index(text.size()), 0, limits::kMetadataBytes));
    summary_->metadata = std::move(text);
  }

  // The columns of a table that its features are made from, as JSON that only Python reads. It may be empty.
  const std::string& columns() const noexcept { return summary_->columns; }
  void set_columns(std::string text) {
    require(check_count("the size of the columns in bytes", Index(text.size()), 0, limits::kMetadataBytes));
    summary_->columns = std::move(text);
  }

  // Which logs it has learned, as JSON that only Python reads. It may be empty.
  const std::string& seen() const noexcept { return summary_->seen; }
  void set_seen(std::string text) {
    require(
        check_count("the size of the list of logs in bytes", Index(text.size()), 0, limits::kMetadataBytes));
    summary_->seen = std::move(text);
  }

  // For one more deciding thread. It has the room of the bandit's own scratch, and another random stream:
  // without a seed, from the operating system.
  Scratch new_scratch(std::optional<std::uint64_t> seed = {}) const {
    return {engine_->new_scratch(false), capacity(), seed};
  }

  // These three are of the bandit's own scratch.
  void reserve(Index arms) { scratch_.reserve(arms); }
  Index capacity() const noexcept { return scratch_.capacity(); }
  void reseed(std::optional<std::uint64_t> seed = {}) {
    scratch_.reseed(seed);
    summary_->options.seed = seed;
  }

  // The rest is for snapshots, merging and the bindings.
  const detail::Summary& summary() const noexcept { return *summary_; }
  const detail::Engine& engine() const noexcept { return *engine_; }
  detail::Engine& engine() noexcept { return *engine_; }
  const Scratch& scratch() const noexcept { return scratch_; }
  Scratch& scratch() noexcept { return scratch_; }

  // Only a seeded stream is saved and resumed. Any other would repeat its draws in every copy.
  detail::Random stream() const noexcept {
    return options().seed ? detail::Random(scratch_.parts().stream) : detail::Random();
  }
  void resume(detail::Random stream) noexcept {
    if (options().seed) scratch_.parts().stream = stream;
  }

  // With a copy of this bandit.
  void swap_models(Ranker& twin) noexcept {
    std::swap(engine_, twin.engine_);
    std::swap(summary_, twin.summary_);
  }

 protected:
  explicit Ranker(std::unique_ptr<detail::Engine> engine, Index capacity = kDefaultCapacity)
      : engine_(std::move(engine)),
        summary_(&engine_->summary()),
        scratch_(engine_->new_scratch(true), capacity, options().seed) {}
  Ranker(const Ranker& other)
      : engine_(other.engine_->copy()),
        summary_(&engine_->summary()),
        scratch_(engine_->new_scratch(true), other.capacity(), options().seed) {
    resume(other.stream());
  }
  Ranker(Ranker&&) = default;
  Ranker& operator=(Ranker&&) = default;

  Status check_feedback(const char* argument, double reward, double weight) const noexcept {
    GLB_FAST_TRY(detail::check_reward(options().family, argument, reward));
    return check_non_negative("weight", weight);
  }

 private:
  template <class Value>
  void set(Value Options::* option, Value value) {
    Options changed = options();
    changed.*option = value;
    engine_->retune(scratch_.parts(), changed);
  }

  std::unique_ptr<detail::Engine> engine_;
  detail::Summary* summary_;  // the engine's
  Scratch scratch_;           // updates work in it too, as they overlap with no other call
};

template <class Bandit>
std::unique_ptr<Bandit> clone(const Bandit& bandit) {
  return std::unique_ptr<Bandit>(static_cast<Bandit*>(bandit.copy().release()));
}

}  // namespace glb_fast
