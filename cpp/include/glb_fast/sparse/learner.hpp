// How an observation moves a model of records. The logit p = Σxm, of variance V = Σx²v, takes the implicit
// step to z, along which the mean reward has the slope c. Each weight takes its share of that, and drops what
// it says of the others, as in assumed density filtering:
//
//   m += vx·(z − p)/V      λ += x²c/(1 + (c/n)(V − x²v)), for n trials
//
// Before that, λ is carried to the new mean: the rows so far curve less at a rarer rate. Without this a
// weight would soon be sure of a rare click's rate, and wrong: see common/step.hpp. The conjugate step
// cannot serve here. It would share out too little of a click among many loose weights, and too much of a
// miss.
#pragma once

#include "glb_fast/sparse/watch.hpp"

namespace glb_fast::detail {

class RecordLearning {
 public:
  RecordLearning(SparseModel& model, RecordWork& work) noexcept
      : model_(model), weights_(model.weights), work_(work) {}

  // One that is checked, and for which the work has room.
  GLB_FAST_ROUND void learn(const RecordObservation& seen) noexcept {
    if (seen.weight == 0) return;
    encode(seen.contexts, seen.context, Side::context, work_.context);
    encode(seen.actions, seen.action, Side::action, work_.action);
    ++model_.rounds;
    weights_.fading.age(model_.recipe.discount);
    model_.noise.observe_reward(seen.reward, model_.recipe.discount);
    const std::uint64_t print = list_pairs(seen.slot);
    model_.history.observe(print, 0, seen.reward);
    const auto [reward, weight] = join_last_total(print, seen.reward, seen.weight);

    Estimate logit{0, 0};
    double shared_variance = 0;
    for (Pair& pair : work_.pairs) {
      pair.estimate = weights_.estimate(pair.at, pair.group);
      logit.mean += pair.x * pair.estimate.mean;
      logit.variance += square(pair.x) * pair.estimate.variance;
      if (pair.is_shared) shared_variance += square(pair.x) * pair.estimate.variance;
    }
    const LogitStep step = implicit_step(model_.options.family, logit.mean, logit.variance, reward, weight);
    model_.played.observe(std::max(0.0, logit.variance - shared_variance), model_.rounds, model_.noise);
    // Magnitudes near the limits can overflow.
    if (!std::isfinite(step.shift / logit.variance * step.curvature * step.error)) return;
    if (model_.noise.is_estimated) model_.noise.observe_step(step, model_.recipe.discount);
    move_weights(logit, step, weight, seen.slot);
    // A sweep goes half as fast as the weights can grow, so it costs a round little.
    weights_.sweep(1 + Index(work_.context.terms.size() * work_.action.terms.size()) / 2,
                   model_.noise.variance());
  }

 private:
  // Returns the reward and the weight to learn.
  std::pair<double, double> join_last_total(std::uint64_t print, double reward, double weight) noexcept {
    LastTotal& last = model_.last_total;
    const std::vector<Pair>& pairs = work_.pairs;
    const bool joins = last.before.size() == pairs.size() && last.print == print;
    for (std::size_t n = 0; joins && n < pairs.size(); ++n) {
      if (pairs[n].at == 0) continue;
      weights_.fading.write(weights_.table[pairs[n].at], last.before[n].first);
      weights_.surprises[pairs[n].at] = last.before[n].second;
    }
    last.before.clear();
    if (joins)
      return {reward + (last.reward - reward) * last.weight / (last.weight + weight), last.weight + weight};
    if (weight > 1 && Index(pairs.size()) <= LastTotal::kMostPairs) {
      for (const Pair& pair : pairs)
        last.before.emplace_back(weights_.evidence(pair.at), weights_.surprises[pair.at]);
      last.print = print;
      last.reward = reward;
      last.weight = weight;
    }
    return {reward, weight};
  }

  void move_weights(const Estimate& logit, const LogitStep& step, double trials, Index slot) noexcept {
    const Family family = model_.options.family;
    const double gain = step.shift / logit.variance;
    // μ″/μ′: the growth of ln c with the logit
    const double skew = family == Family::logistic
                            ? 1 - mean(family, logit.mean) - mean(family, logit.mean + step.shift)
                            : family == Family::poisson;
    const double curvature = (slot > 0 ? practical::kConfidenceInLaterSlots : 1) * step.curvature;
    // The others' doubt clouds each trial, as it would each of so many rows.
    const double curvature_of_a_trial = step.curvature / std::max(1.0, trials);
    const auto moved = [&](const Pair& pair) -> Evidence {
      const auto [mean, variance] = pair.estimate;
      const double own = square(pair.x) * variance;
      const double others = std::max(0.0, logit.variance - own);
      const double growth = skew * gain * own;
      double precision = weights_.evidence(pair.at).precision;
      precision *= (1 + std::max(growth, 0.0)) / (1 - std::min(growth, 0.0));
      precision += square(pair.x) * curvature / (1 + curvature_of_a_trial * others);
      if (pair.group == kSlots) precision = std::min(precision, practical::kFirmestSlot);
      return {precision,
              (mean + variance * pair.x * gain) * (weights_.groups[pair.group].precision + precision)};
    };

    for (const Pair& pair : work_.pairs) {
      if (pair.at != 0) weights_.fading.write(weights_.table[pair.at], moved(pair));
    }
    RecordWatch(model_, work_.pairs).observe(step);
    const double noise = model_.noise.variance();
    // New weights come last, since they may push others out.
    for (const Pair& pair : work_.pairs) {
      if (pair.at != 0) continue;
      const Position at = weights_.add(pair.key, pair.group, moved(pair), noise);
      if (at != 0 && weights_.have_own_noises()) weights_.noises[at].observe(pair.x, step, 1);
    }
  }

  void encode(const Records& records, Index row, Side side, Terms& terms) noexcept {
    Fields& fields = model_.fields;
    for (const Value& value : records.values(row)) fields.observe(records, value, side);
    terms.encode(fields, records, row, side);
  }

  // Returns their fingerprint. The first slot has no weight, so that predictions are for it.
  std::uint64_t list_pairs(Index slot) noexcept {
    const Table<Weight>& table = weights_.table;
    const auto add = [&](Key key, double x, Position group, bool is_shared, bool is_of_a_vector) {
      const Position at = is_of_a_vector ? 0 : table.start_search(key);
      push(work_.pairs, {key, x, at, group, {}, is_shared, is_of_a_vector});
    };
    work_.pairs.clear();
    std::uint32_t field = ~0u;
    for (const Term& c : work_.context.terms) {
      if (std::exchange(field, c.field) != c.field) meet_groups(work_.context.fields[field]);
      for (const Term& a : work_.action.terms)
        add(c.key ^ a.key, c.value * a.value, work_.groups[a.field], a.field == 0,
            work_.action.fields[a.field].shape == Shape::vector);
    }
    if (slot > 0) add(key_of(kSlots, slot), 1, kSlots, true, false);
    std::uint64_t print = 0;
    Position last = 0;
    for (Pair& pair : work_.pairs) {
      last = pair.is_of_a_vector ? table.find_after(last, pair.key) : table.finish_search(pair.key, pair.at);
      pair.at = last;
      __builtin_prefetch(&weights_.surprises[pair.at]);
      print += pair.key + bits_of(pair.x);
    }
    return print;
  }

  void meet_groups(const Encoding& context) noexcept {
    work_.groups.clear();
    for (const Encoding& action : work_.action.fields)
      work_.groups.push_back(weights_.groups.meet(context, action));
  }

  SparseModel& model_;
  Weights& weights_;
  RecordWork& work_;
};

}  // namespace glb_fast::detail
