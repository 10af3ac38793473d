// A sparse model, with the code that works on it.
#pragma once

#include "glb_fast/common/merging.hpp"
#include "glb_fast/common/policy_engine.hpp"
#include "glb_fast/sparse/arms.hpp"
#include "glb_fast/sparse/erasing.hpp"
#include "glb_fast/sparse/learner.hpp"
#include "glb_fast/sparse/merger.hpp"
#include "glb_fast/sparse/shares.hpp"

namespace glb_fast::detail {

class SparseEngine final : public PolicyEngine<SparseInterface, SparseCall> {
 public:
  using PolicyEngine::PolicyEngine;

  std::unique_ptr<Engine> copy() const override { return std::make_unique<SparseEngine>(*this); }

  void retune(AnyScratch&, const Options& options) override {
    model.recipe = SparseRecipe(options);
    model.options = options;
  }

  Status answer(AnyScratch& any, const Request& request, Mask masks, Answer& answer) const noexcept override {
    return with_scratch(any, [&](SparseScratch& scratch) {
      return with_arms(SparseCall{{model, scratch, request, masks}}, [&](const RecordArms& arms) {
        RecordArms all = arms;
        all.mask = nullptr;
        GLB_FAST_TRY(all.shortlist(Bonus::exploring, {Contest::kEveryArm}));
        std::fill_n(answer.scores, arms.count(), -HUGE_VAL);
        for (const Contender& arm : scratch.contenders) answer.scores[arm.arm] = arm.score(1);
        return decisions::sample_slate(arms, answer.slots, answer.slate, answer.chances,
                                       masks ? arms.count() : 0, answer.probabilities);
      });
    });
  }

  Status make_room(AnyScratch& own, const RecordObservation& seen) noexcept override {
    return work_of(own).reserve_pairs(seen.contexts.terms(seen.context), seen.actions.terms(seen.action));
  }
  void learn(AnyScratch& own, const RecordObservation& seen) noexcept override {
    RecordLearning(model, work_of(own)).learn(seen);
  }

  void erase(const Records& contexts) override { erase_values(model, contexts); }

  double table_load() const noexcept override {
    return double(model.weights.table.size()) / double(model.weights.table.capacity());
  }
  std::vector<Share> explain(const Request& request, Index row) const override {
    RecordWork work;
    require(work.reserve_pairs(request.context_terms(), request.actions.terms(row)));
    return detail::explain(model, request, row, work);
  }
  std::vector<Share> importance() const override { return detail::importance(model); }

  void merge(AnyScratch&, const std::vector<EngineBranch>& branches, const EngineBranch* base) override {
    const auto model_of = [&](const EngineBranch& branch) {
      const SparseModel& part = static_cast<const SparseEngine*>(branch.engine)->model;
      require(check(*part.categorical == *model.categorical, "learners", "have the same categorical fields"));
      return &part;
    };
    std::vector<const SparseModel*> parts;
    for (const EngineBranch& branch : branches) parts.push_back(model_of(branch));
    const SparseModel* const ancestor = base ? model_of(*base) : nullptr;
    merge_models(model, parts, ancestor,
                 [&] { RecordMerger(model, ancestor, model.noise.variance()).run(parts); });
  }

 private:
  static RecordWork& work_of(AnyScratch& own) noexcept { return static_cast<SparseScratch&>(own).work; }
};

inline std::unique_ptr<SparseInterface> make_sparse_engine(const Options& options,
                                                           const RecordOptions& record_options) {
  return std::make_unique<SparseEngine>(SparseModel(options, record_options));
}

}  // namespace glb_fast::detail
