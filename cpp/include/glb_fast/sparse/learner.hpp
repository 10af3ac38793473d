// How an observation moves a model of records. The logit p = Σxm, of variance V = Σx²v, takes the implicit
// step to z, along which the mean reward has the slope c. Each weight takes its share of that, and drops what
// it says of the others, as in assumed density filtering:
//
//   m += vx·(z − p)/V      λ += x²c/(1 + c(V − x²v))
//
// Before that, λ is carried to the new mean: the rows so far curve less at a rarer rate. Without this a
// weight would soon be sure of a rare click's rate, and wrong: see conjugate_step.hpp.
#pragma once

#include "glb_fast/sparse/scratch.hpp"

namespace glb_fast::detail {

// What a reward does to a logit.
struct LogitStep {
  LogitStep(Family family, const Estimate& logit, double reward, double weight) noexcept {
    constexpr double kLeastSecant = 1e-4;  // over less, a difference of means loses its digits
    const double z = implicit_logit(family, logit.mean, weight * logit.variance, reward);
    const double shift = z - logit.mean;
    const Moments before = moments(family, logit.mean);
    const Moments after = moments(family, z);
    gain = shift / logit.variance;
    curvature = weight * (std::abs(shift) > kLeastSecant ? (after.mean - before.mean) / shift
                                                         : (before.slope + after.slope) / 2);
    skew = family == Family::logistic ? 1 - before.mean - after.mean : family == Family::poisson;
    pearson =
        weight * square(after.mean - reward) / std::max(after.slope, 1 / limits::kMagnitude) + gain * shift;
  }

  double gain;       // (z − p)/V
  double curvature;  // c, for all its trials
  double skew;       // μ″/μ′: the growth of ln c with the logit
  double pearson;    // as in omd_step
};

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

    list_pairs(seen.slot);
    Estimate logit{0, 0};
    std::uint64_t print = 0;
    bool familiar = true;
    for (Pair& pair : work_.pairs) {
      pair.at = weights_.table.finish_search(pair.key, pair.at);
      pair.estimate = weights_.estimate(pair.at, pair.group);
      logit.mean += pair.x * pair.estimate.mean;
      logit.variance += square(pair.x) * pair.estimate.variance;
      print += pair.key + bits_of(pair.x);
      const Pairing pairing = weights_.groups[pair.group].pairing;
      familiar &= pair.at != 0 || (pairing != kActionAlone && pairing != kActionNumber);
    }
    model_.history.observe(print, 0, seen.reward);
    if (is_wild(seen, familiar)) return;

    const LogitStep step(model_.options.family, logit, seen.reward, seen.weight);
    if (!std::isfinite(step.gain * step.curvature)) return;  // magnitudes near the limits can overflow
    model_.noise.observe(seen.reward, step.pearson, model_.recipe.discount);
    const double noise = model_.noise.variance();
    // New weights come last, since they may push others out.
    const double confidence = seen.slot > 0 ? kConfidenceInLaterSlots : 1;
    for (const Pair& pair : work_.pairs) {
      if (pair.at != 0) weights_.fading.write(weights_.table[pair.at], moved(pair, logit, step, confidence));
    }
    for (const Pair& pair : work_.pairs) {
      if (pair.at == 0) weights_.add(pair.key, pair.group, moved(pair, logit, step, confidence), noise);
    }
    // A sweep goes half as fast as the weights can grow, so it costs a round little.
    weights_.sweep(1 + Index(work_.context.terms.size() * work_.action.terms.size()) / 2, noise);
  }

 private:
  // An item that is nearly always shown in one slot is hard to tell from that slot, and weights without
  // covariances would settle on a wrong split of the two. So a slot's weight stays loose enough to follow,
  // and the others gain less confidence there.
  static constexpr double kFirmestSlot = 15;
  static constexpr double kConfidenceInLaterSlots = 1.0 / 3;

  Evidence moved(const Pair& pair, const Estimate& logit, const LogitStep& step,
                 double confidence) const noexcept {
    const double x = pair.x;
    const double held = weights_.evidence(pair.at).precision;
    const auto [mean, variance] = pair.estimate;
    const double own = square(x) * variance;
    const double others = std::max(0.0, logit.variance - own);
    const double growth = step.skew * step.gain * own;
    const double carried = held * (1 + std::max(growth, 0.0)) / (1 - std::min(growth, 0.0));
    double precision = carried + confidence * square(x) * step.curvature / (1 + step.curvature * others);
    if (pair.group == kSlots) precision = std::min(precision, kFirmestSlot);
    return {precision,
            (mean + variance * x * step.gain) * (weights_.groups[pair.group].precision + precision)};
  }

  void encode(const Records& records, Index row, Side side, Terms& terms) noexcept {
    Fields& fields = model_.fields;
    for (const Value& value : records.values(row)) fields.observe(records, value, side);
    terms.encode(fields, records, row, side);
  }

  // With the search for each begun. The first slot has no weight, so that predictions are for it.
  void list_pairs(Index slot) noexcept {
    const auto add = [&](Key key, double x, Position group) {
      work_.pairs.push_back({key, x, weights_.table.start_search(key), group, {}});
    };
    work_.pairs.clear();
    std::uint32_t field = ~0u;
    for (const Term& c : work_.context.terms) {
      if (std::exchange(field, c.field) != c.field) meet_groups(work_.context.fields[field]);
      for (const Term& a : work_.action.terms) add(c.key ^ a.key, c.value * a.value, work_.groups[a.field]);
    }
    if (slot > 0) add(key_of(kSlots, slot), 1, kSlots);
  }

  void meet_groups(const Encoding& context) noexcept {
    work_.groups.clear();
    for (const Encoding& action : work_.action.fields)
      work_.groups.push_back(weights_.groups.meet(context, action));
  }

  bool is_wild(const RecordObservation& seen, bool familiar) noexcept {
    if (!model_.noise.is_estimated()) return false;
    const bool wild = model_.range.is_wild(model_.options.family, seen.reward, seen.weight, familiar);
    model_.range.observe(seen.reward);
    return wild;
  }

  SparseModel& model_;
  Weights& weights_;
  RecordWork& work_;
};

}  // namespace glb_fast::detail
