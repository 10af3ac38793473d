// The calls that every engine has, for any model that has a with_arms: see call.hpp.
#pragma once

#include "glb_fast/common/decisions.hpp"
#include "glb_fast/common/stakes.hpp"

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

  Status select(AnyScratch& scratch, Input input, Index& arm, Mask mask, Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::select(arms, arm); });
  }

  Status probabilities(AnyScratch& scratch, Input input, double* chances, Mask mask,
                       Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes, [&](const auto& arms) {
      Random random = scratch.stream;
      return decisions::distribute(arms, random, chances);
    });
  }

  Status sample(AnyScratch& scratch, Input input, Index& arm, double& chance, Mask mask,
                Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::sample(arms, arm, chance); });
  }

  Status sample_slate(AnyScratch& scratch, Input input, Index& count, Index* slate, double* chances,
                      Mask mask, Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::sample_slate(arms, count, slate, chances); });
  }

  Status rank(AnyScratch& scratch, Input input, Index& count, Index* best, Mask mask,
              Stakes stakes) const noexcept final {
    return decide(scratch, input, mask, stakes,
                  [&](const auto& arms) { return decisions::rank(arms, count, best); });
  }

  Status scores(AnyScratch& scratch, Input input, double* scores) const noexcept final {
    return describe(scratch, input, Bonus::exploring,
                    [&](const Contender& a) { scores[a.arm] = a.score(1); });
  }

  Status predict(AnyScratch& scratch, Input input, double* means) const noexcept final {
    return describe(scratch, input, Bonus::none,
                    [&](const Contender& a) { means[a.arm] = mean(model.options.family, a.mean); });
  }

  Status interval(AnyScratch& scratch, Input input, double* lows, double* highs) const noexcept final {
    return describe(scratch, input, Bonus::confidence, [&](const Contender& a) {
      lows[a.arm] = mean(model.options.family, a.score(-1));
      highs[a.arm] = mean(model.options.family, a.score(1));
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
    return use(scratch);
  }

 private:
  // Returns work(the arms).
  template <class Work>
  EIGEN_ALWAYS_INLINE Status decide(AnyScratch& any, Input input, Mask mask, Stakes stakes,
                                    Work&& work) const noexcept {
    return with_scratch(any, [&](Scratch& scratch) {
      const Call call{{model, scratch, input, mask}};
      return stakes.empty() ? with_arms(call, work) : with_staked_arms(call, stakes, work);
    });
  }

  // Calls write(contender) for every arm.
  template <class Write>
  Status describe(AnyScratch& any, Input input, Bonus bonus, Write&& write) const noexcept {
    return with_scratch(any, [&](Scratch& scratch) {
      GLB_FAST_TRY(with_arms(Call{{model, scratch, input, nullptr}},
                             [&](const auto& arms) { return arms.shortlist(bonus, {Contest::kEveryArm}); }));
      for (const Contender& arm : scratch.contenders) write(arm);
      return Status{};
    });
  }
};

}  // namespace glb_fast::detail
