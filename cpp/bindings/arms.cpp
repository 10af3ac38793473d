// The calls on an arm set, for the bandits whose arms are rows of features.
#include "many.hpp"
#include "offer.hpp"
#include "shortcut.hpp"

namespace glb_fast::python {
namespace arm_sets {

using Ranking = Self<DenseRanker, Kind::shared, Kind::dueling, Kind::multinomial, Kind::assortment>;
using Choosing = Self<Policy, Kind::shared, Kind::multinomial>;

py::object prepare(Ranking self, py::handle arms) {
  const Features rows = self.features(arms, "arms", 2);
  raise_unless_ok(Rows(rows).check_dim("arms", self.layout().dim));
  return prepare_arms(rows);
}

Array<double> scores(Ranking self, py::handle arms, py::handle rows, py::handle context) {
  const OfferArgument offer(self, arms, rows, context);
  Array<double> scores(offer.outputs());
  self.decide(offer.count(), self.cost(offer.outputs()),
              [&, out = scores.mutable_data()](const DenseRanker& bandit, Scratch& scratch) {
                return bandit.scores(scratch, offer.get(), out);
              });
  return scores;
}

// `stakes` are one or none.
template <class AnySelf, class... SomeStakes>
Array<Index> rank_rows(AnySelf self, const OfferArgument& offer, py::handle k, py::handle mask,
                       const SomeStakes&... stakes) {
  const MaskArgument allowed(mask, offer.count());
  Index count = std::min<Index>(to_integer(k, "k"), offer.outputs());
  std::vector<Index> best(std::max<Index>(count, 0));
  self.decide(offer.count(), self.cost(offer.outputs()), [&](const auto& bandit, Scratch& scratch) {
    return bandit.rank(scratch, offer.get(), count, best.data(), allowed, stakes...);
  });
  return Array<Index>(count, best.data());
}

Array<Index> rank(Ranking self, py::handle arms, py::handle k, py::handle mask, py::handle rows) {
  return rank_rows(self, OfferArgument(self, arms, rows), k, mask);
}

Array<Index> rank_by_worth(Choosing self, py::handle arms, py::handle k, py::handle mask, py::handle values,
                           py::handle costs, py::handle rows, py::handle context) {
  const OfferArgument offer(self, arms, rows, context);
  return rank_rows(self, offer, k, mask, StakesArgument(values, costs, offer.count()));
}

// The arguments of a call that draws.
struct Choice {
  EIGEN_ALWAYS_INLINE Choice(Choosing self, py::handle arms, py::handle mask, py::handle values,
                             py::handle costs, py::handle rows, py::handle context)
      : self(self),
        offer(self, arms, rows, context),
        stakes(values, costs, offer.count()),
        allowed(mask, offer.count()) {}

  // work(bandit, scratch, offer) returns a Status, and reads the arms up to `passes` times.
  template <class Work>
  EIGEN_ALWAYS_INLINE void decide(Index passes, Work&& work) const {
    self.decide(offer.count(), self.cost(offer.outputs()) * double(passes),
                [&](const Policy& bandit, Scratch& scratch) { return work(bandit, scratch, offer.get()); });
  }

  Choosing self;
  OfferArgument offer;
  StakesArgument stakes;
  MaskArgument allowed;
};

py::int_ select(Choosing self, py::handle arms, py::handle mask, py::handle values, py::handle costs,
                py::handle rows, py::handle context) {
  const Choice choice(self, arms, mask, values, costs, rows, context);
  Index arm = 0;
  choice.decide(1, [&](const Policy& bandit, Scratch& scratch, const Offer& offer) {
    return bandit.select(scratch, offer, arm, choice.allowed, choice.stakes);
  });
  return arm;
}

py::tuple sample(Choosing self, py::handle arms, py::handle mask, py::handle values, py::handle costs,
                 py::handle rows, py::handle context) {
  const Choice choice(self, arms, mask, values, costs, rows, context);
  Index arm = 0;
  double chance = 0;
  choice.decide(self.passes_for_probabilities(),
                [&](const Policy& bandit, Scratch& scratch, const Offer& offer) {
                  return bandit.sample(scratch, offer, arm, chance, choice.allowed, choice.stakes);
                });
  return py::make_tuple(arm, chance);
}

py::tuple sample_slate(Choosing self, py::handle arms, py::handle k, py::handle mask, py::handle values,
                       py::handle costs, py::handle rows, py::handle context) {
  const Choice choice(self, arms, mask, values, costs, rows, context);
  Slate slate(k, choice.offer.outputs());
  choice.decide(self.passes_for_probabilities() * slate.count,
                [&](const Policy& bandit, Scratch& scratch, const Offer& offer) {
                  return slate.sample(bandit, scratch, offer, choice.allowed, choice.stakes);
                });
  return py::make_tuple(Array<Index>(slate.count, slate.arms.data()), slate.probabilities());
}

Array<double> probabilities(Choosing self, py::handle arms, py::handle mask, py::handle values,
                            py::handle costs, py::handle rows, py::handle context) {
  const Choice choice(self, arms, mask, values, costs, rows, context);
  Array<double> chances(choice.offer.outputs());
  choice.decide(
      self.passes_for_probabilities(),
      [&, out = chances.mutable_data()](const Policy& bandit, Scratch& scratch, const Offer& offer) {
        return bandit.probabilities(scratch, offer, out, choice.allowed, choice.stakes);
      });
  return chances;
}

// `contexts` is None, or has a row for each request.
py::object decide_many(Choosing self, py::handle count, py::handle arms, py::handle masks, py::handle values,
                       py::handle costs, py::handle rows, py::handle contexts, py::handle threads,
                       bool samples) {
  constexpr Index kLongestSlice = 4096;  // whose arguments stay in the cache
  const Index requests = to_integer(count, "count");
  const Contexts factors(contexts, requests, "request", self.layout().dim);
  const PerRequest given(arms);
  Converted<Features> features;
  Restrictions restrictions(masks, values, costs, rows);
  const auto convert = [&](Index first, Index size) {
    features.fill(given.is_shared(), first, size,
                  [&](Index n) { return self.features(given[n], "arms", 2); });
    restrictions.convert(first, size, given.is_shared(), [&](Index n) { return features[n].count(); });
    Index most = 1;
    for (Index n = first; n < first + size; ++n) most = std::max(most, features[n].count());
    return SliceSize{most, self.cost(most) * double(samples ? self.passes_for_probabilities() : 1)};
  };
  const auto ask = [&](Index n) {
    return restrictions.ask(n, Offer(Rows(features[n])).in_context(factors[n]));
  };
  Batch batch(self, requests, threads, samples);
  batch.run(kLongestSlice, convert, [&](const Policy&, auto&& decide) { return decide(ask); });
  return batch.results();
}

}  // namespace arm_sets

void bind_arms(py::module_& module) {
  using namespace arm_sets;
  const auto arms = "arms"_a;
  const auto mask = "mask"_a = py::none();
  const auto values = "values"_a = py::none();
  const auto costs = "costs"_a = py::none();
  const auto rows = "rows"_a = py::none();
  const auto context = "context"_a = py::none();
  Class::derived(module, "Ranker", "Dense")
      .def("prepare", prepare, arms)
      .def("scores", scores, arms, rows, context)
      .def("rank", rank, arms, "k"_a, mask, rows);

  const Class policy = Class::derived(module, "Policy", "Ranker")
                           .def("select", arm_sets::select, arms, mask, values, costs, rows, context)
                           .def("sample", sample, arms, mask, values, costs, rows, context)
                           .def("sample_slate", sample_slate, arms, "k"_a, mask, values, costs, rows, context)
                           .def("rank", rank_by_worth, arms, "k"_a, mask, values, costs, rows, context)
                           .def("probabilities", probabilities, arms, mask, values, costs, rows, context)
                           .def("_decide_many", arm_sets::decide_many);
  Shortcut<arm_sets::select, 5>::install(policy, "select", py::none());
  Shortcut<sample, 5>::install(policy, "sample", py::none());
}

}  // namespace glb_fast::python
