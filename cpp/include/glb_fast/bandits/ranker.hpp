// What every bandit is: a model, and a scratch of its own.
//
// The `input` of a call is the arms' features, a row each, or for a contextual bandit one context. Each
// deciding call has two forms. One takes the caller's Scratch first, and is const. The other uses the
// bandit's own, whose random stream a snapshot saves. Neither throws nor allocates.
#pragma once

#include "glb_fast/common/decisions.hpp"
#include "glb_fast/dense/learner.hpp"

namespace glb_fast {

class Ranker {
 public:
  static constexpr Index kDefaultCapacity = 1024;

  virtual ~Ranker() = default;
  // An independent bandit in the same state. It repeats the original's random draws until it is reseeded.
  virtual std::unique_ptr<Ranker> copy() const = 0;

  const Layout& layout() const noexcept { return model_.layout; }
  const Options& options() const noexcept { return model_.options; }
  Index dim() const noexcept { return model_.layout.dim; }
  Index models() const noexcept { return model_.layout.models; }
  std::int64_t rounds() const noexcept { return model_.rounds; }

  // How often the certified set has turned out empty.
  std::int64_t alarms() const noexcept { return model_.alarms; }
  // Whether the options and the data so far leave the proof of coverage intact.
  bool guaranteed() const noexcept { return model_.intact && model_.alarms == 0; }

  // θ; an intercept comes last. A RecordBandit has neither this nor H, and throws.
  Vector theta(Index model = 0) const { return model_.theta(model); }
  // H, in O(d³).
  Matrix precision(Index model = 0) const { return model_.precision(model); }
  // The β of scores. Under the practical tuning, a decision's own β is drawn around it.
  double radius(Index model = 0) const noexcept { return model_.radius(detail::Bonus::exploring, model); }
  // The β of the tuning's confidence set at level δ. The practical one holds for one arm at a time, and
  // only approximately.
  double confidence_radius(Index model = 0) const noexcept {
    return model_.radius(detail::Bonus::confidence, model);
  }

  // The options that can change. A new half-life costs O(d³) for each model.
  void set_epsilon(double value) { set(&Options::epsilon, value); }
  void set_confidence_scale(double value) { set(&Options::confidence_scale, value); }
  void set_half_life(std::optional<double> value) { set(&Options::half_life, value); }

  // Any text of the user's, saved with the snapshot.
  const std::string& metadata() const noexcept { return model_.metadata; }
  void set_metadata(std::string text) {
    require(check_count("the size of metadata in bytes", Index(text.size()), 0, limits::kMetadataBytes));
    model_.columns = columns();
    model_.metadata = std::move(text);
  }

  // The columns of a table that its features are made from, as JSON that only Python reads. It may be empty.
  // In a snapshot of format 1, `glb-fast fit` left them in the metadata alone.
  std::string columns() const {
    const bool in_metadata = metadata().rfind(R"({"format": "glb-fast columns 1")", 0) == 0;
    return model_.columns.empty() && in_metadata ? metadata() : model_.columns;
  }
  void set_columns(std::string text) {
    require(check_count("the size of the columns in bytes", Index(text.size()), 0, limits::kMetadataBytes));
    model_.columns = std::move(text);
  }

  // For one more deciding thread. It has the room of the bandit's own scratch, and another random stream:
  // without a seed, from the operating system.
  Scratch new_scratch(std::optional<std::uint64_t> seed = {}) const {
    return {model_, Random::from(seed), capacity(), false};
  }

  // These three are of the bandit's own scratch.
  void reserve(Index arms) { scratch_.reserve(arms); }
  Index capacity() const noexcept { return scratch_.capacity(); }
  void reseed(std::optional<std::uint64_t> seed = {}) {
    scratch_.reseed(seed);
    model_.options.seed = seed;
  }

  Index count_arms(Rows input) const noexcept { return detail::count_arms(model_, input); }

  // Writes each arm's optimistic score.
  Status scores(Scratch& scratch, Rows input, double* scores) const noexcept {
    return detail::decisions::scores(detail::Call{model_, scratch, input, nullptr}, scores);
  }
  Status scores(Rows input, double* scores) noexcept { return this->scores(scratch_, input, scores); }

  // Writes the best `count` allowed arms by score, best first, and lowers `count` if there are fewer.
  Status rank(Scratch& scratch, Rows input, Index& count, Index* best, Mask mask = nullptr) const noexcept {
    return detail::with_arms({model_, scratch, input, mask},
                             [&](const auto& arms) { return detail::decisions::rank(arms, count, best); });
  }
  Status rank(Rows input, Index& count, Index* best, Mask mask = nullptr) noexcept {
    return rank(scratch_, input, count, best, mask);
  }

  // The two parts, for snapshots, merging and the bindings.
  const detail::Model& model() const noexcept { return model_; }
  detail::Model& model() noexcept { return model_; }
  const Scratch& scratch() const noexcept { return scratch_; }
  Scratch& scratch() noexcept { return scratch_; }

 protected:
  Ranker(const Layout& layout, const Options& options, Index capacity = kDefaultCapacity)
      : model_(layout, options), scratch_(model_, Random::from(options.seed), capacity, true) {}
  Ranker(const Ranker& other)
      : model_(other.model_), scratch_(model_, other.scratch_.stream, other.capacity(), true) {}
  Ranker(Ranker&&) = default;
  Ranker& operator=(Ranker&&) = default;

  void learn(const detail::Observation& checked) noexcept {
    detail::Learning(model_, scratch_.work, scratch_.choice).learn(checked);
  }

 private:
  template <class Value>
  void set(Value Options::* option, Value value) {
    Options options = model_.options;
    options.*option = value;
    detail::retune(model_, scratch_.work, options);
  }

  detail::Model model_;
  Scratch scratch_;  // updates work in it too, as they overlap with no other call
};

template <class Bandit>
std::unique_ptr<Bandit> clone(const Bandit& bandit) {
  return std::unique_ptr<Bandit>(static_cast<Bandit*>(bandit.copy().release()));
}

}  // namespace glb_fast
