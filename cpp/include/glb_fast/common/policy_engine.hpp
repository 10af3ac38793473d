// The calls that every engine has, for any model that has a with_arms: see call.hpp.
#pragma once

#include "glb_fast/common/decisions.hpp"

namespace glb_fast::detail {

template <class Interface, class Call>
class PolicyEngine : public Interface {
 public:
  using Input = typename Call::Input;
  using Scratch = typename Call::Scratch;

  explicit PolicyEngine(typename Call::Model model) : model(std::move(model)) {}

  Summary& summary() noexcept final { return model; }
  std::unique_ptr<AnyScratch> new_scratch(bool learns) const final {
    return std::make_unique<Scratch>(model, learns);
  }

  Status select(AnyScratch& scratch, const Input& input, Index& arm, Mask mask,
                Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::select(arms, arm); });
  }

  Status probabilities(AnyScratch& scratch, const Input& input, double* chances, Mask mask,
                       Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::distribute(arms, chances); });
  }

  Status sample(AnyScratch& scratch, const Input& input, Index& arm, double& chance, Mask mask,
                Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::sample(arms, arm, chance); });
  }

  Status sample_slate(AnyScratch& scratch, const Input& input, Index& count, Index* slate, double* chances,
                      Mask mask, Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::sample_slate(arms, count, slate, chances); });
  }

  Status rank(AnyScratch& scratch, const Input& input, Index& count, Index* best, Mask mask,
              Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::rank(arms, count, best); });
  }

  bool skip(Decision decision, Random& stream) const noexcept final {
    return decisions::skip<Call>(model, decision, stream);
  }

  Status scores(AnyScratch& scratch, const Input& input, double* scores) const noexcept final {
    return describe(scratch, input, Bonus::exploring,
                    [&](Index at, const Contender* a) { scores[at] = a ? a->score(1) : -HUGE_VAL; });
  }

  Status predict(AnyScratch& scratch, const Input& input, double* means) const noexcept override {
    return describe(scratch, input, Bonus::none,
                    [&](Index at, const Contender* a) { means[at] = mean_of(a, 0); });
  }

  Status interval(AnyScratch& scratch, const Input& input, double* lows, double* highs) const noexcept final {
    return describe(scratch, input, Bonus::confidence, [&](Index at, const Contender* a) {
      lows[at] = mean_of(a, -1);
      highs[at] = mean_of(a, 1);
    });
  }

  typename Call::Model model;

 protected:
  // Returns use(the scratch, as one of this model's).
  template <class Use>
  EIGEN_ALWAYS_INLINE Status with_scratch(AnyScratch& any, Use&& use) const noexcept {
    GLB_FAST_TRY(any.check_suits(any.kind == model.kind));
    auto& scratch = static_cast<Scratch&>(any);
    GLB_FAST_TRY(scratch.open(model));
    scratch.notice_fork();
    scratch.contenders.compare_by({});
    return use(scratch);
  }

 private:
  // Returns work(the arms).
  template <class Work>
  EIGEN_ALWAYS_INLINE Status decide(AnyScratch& any, const Input& input, Mask mask, Stakes stakes,
                                    Work&& work) const noexcept {
    return with_scratch(any, [&](Scratch& scratch) {
      return with_arms(Call{{model, scratch, input, mask}}, [&](const auto& arms) {
        if (!stakes.empty()) GLB_FAST_TRY(take_stakes(arms, stakes));
        return work(arms);
      });
    });
  }

  template <class Arms>
  [[gnu::noinline]] static Status take_stakes(const Arms& arms, Stakes stakes) noexcept {
    arms.scratch.contenders.compare_by({stakes, arms.link()});
    return stakes.check(arms.count(), arms.input.candidates);
  }

  // Calls write(its place in the output, the contender) for every arm. One that was removed gets null.
  template <class Write>
  Status describe(AnyScratch& any, const Input& input, Bonus bonus, Write&& write) const noexcept {
    return with_scratch(any, [&](Scratch& scratch) {
      const Call call{{model, scratch, input, nullptr, false}};
      GLB_FAST_TRY(
          with_arms(call, [&](const auto& arms) { return arms.shortlist(bonus, {Contest::kEveryArm}); }));
      for (Index at = 0; input.present && at < call.outputs(); ++at) write(at, nullptr);
      for (const Contender& arm : scratch.contenders) write(call.output_of(arm.arm), &arm);
      return Status{};
    });
  }

  double mean_of(const Contender* arm, double multiplier) const noexcept {
    return arm ? mean(model.options.family, arm->score(multiplier)) : NAN;
  }
};

}  // namespace glb_fast::detail
