// One weight for each pair of a context term and an action term.
//
// A weight stores the precision λ and the natural mean η that its data gave it. Under its group's prior
// variance τ, its variance is v = 1/(1/τ + λ) and its mean m = ηv. So one never seen needs no room.
#pragma once

#include "glb_fast/common/surprise.hpp"
#include "glb_fast/sparse/groups.hpp"

namespace glb_fast::detail {

struct alignas(32) Weight {  // so that none straddles two cache lines
  Key key;
  double precision, natural_mean;  // before fading
  Position next;
  std::uint16_t group, epoch;
};

// A Surprise, in half the bytes.
struct Watched {
  template <class Archive>
  void transfer(Archive& archive) {
    archive.word(*this);
    archive.expect(std::isfinite(sum + variance) && variance >= 0);
  }

  float sum, variance;
};

struct Evidence {
  double precision, natural_mean;
};

struct Estimate {
  double mean, variance;
};

inline Estimate estimate(const Evidence& evidence, double prior_precision) noexcept {
  const double variance = 1 / (prior_precision + evidence.precision);
  return {evidence.natural_mean * variance, variance};
}

// Forgetting multiplies all evidence by one factor, which is kept here and applied as a weight is read. Each
// time that it nears the end of a double's range, a new epoch starts.
class Fading {
 public:
  void age(double discount) noexcept {
    if ((factor_ *= discount) < kPerEpoch) {
      factor_ /= kPerEpoch;
      ++epoch_;
    }
  }

  bool is_stale(const Weight& weight) const noexcept { return weight.epoch != epoch_; }

  Evidence read(const Weight& weight) const noexcept {
    double factor = factor_;
    if (is_stale(weight)) factor *= std::uint16_t(weight.epoch + 1) == epoch_ ? kPerEpoch : 0;
    return {factor * weight.precision, factor * weight.natural_mean};
  }
  void write(Weight& weight, const Evidence& evidence) const noexcept {
    const double inverse = 1 / factor_;
    weight.precision = inverse * evidence.precision;
    weight.natural_mean = inverse * evidence.natural_mean;
    weight.epoch = epoch_;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.number(factor_);
    archive.word(epoch_);
    archive.expect(factor_ >= kPerEpoch && factor_ <= 1);
  }

 private:
  static constexpr double kPerEpoch = 0x1p-256;

  double factor_ = 1;
  std::uint16_t epoch_ = 0;
};

struct Weights {
  Weights(Index bytes, Index bytes_for_groups, Family family)
      : table(bytes / bytes_each(family) - 1),
        surprises(table.capacity() + 1),
        noises(family == Family::logistic ? 0 : table.capacity() + 1),
        groups(bytes_for_groups, family) {
    watch_all();
  }

  static Index bytes_each(Family family) noexcept {
    return Table<Weight>::kBytesEach + sizeof(Watched) + (family == Family::logistic ? 0 : sizeof(noises[0]));
  }
  bool have_own_noises() const noexcept { return noises.capacity() > 0; }

  Evidence evidence(Position at) const noexcept { return fading.read(table[at]); }
  Estimate estimate(Position at, Position group) const noexcept {
    return detail::estimate(evidence(at), groups[group].precision);
  }

  // Of a key that is absent. `noise` is the unit of variances. Returns its position, or 0 if it found no
  // room.
  Position add(Key key, Position group, const Evidence& evidence, double noise) noexcept {
    Weight weight{key, 0, 0, 0, std::uint16_t(group), 0};
    fading.write(weight, evidence);
    if (table.is_full()) return make_way_for(weight, noise);
    surprises.emplace_back();
    if (have_own_noises()) noises.emplace_back();
    return table.add(weight);
  }

  // Leaves a weight of no pair in its place, which is the first to make way for another.
  void blank(Position at) noexcept {
    table.replace(at, {lottery.word(), 0, 0, 0, table[at].group, table[at].epoch});
    surprises[at] = {};
    if (have_own_noises()) noises[at] = {};
  }

  // Takes the next steps of a sweep over the weights and then the groups, which revises the groups' priors.
  // It returns at the end of one.
  void sweep(Index steps, double noise) noexcept {
    for (; steps > 0 && swept < sweep_end; --steps) {
      Weight& weight = table[++swept];
      const Evidence held = fading.read(weight);
      if (fading.is_stale(weight)) fading.write(weight, held);  // long before the epochs' numbers come round
      Group& group = groups[weight.group];
      const auto [mean, variance] = detail::estimate(held, group.precision);
      group.squares += square(mean);
      group.determined += held.precision * variance;
    }
    for (; steps > 0 && revised < groups.size(); --steps) groups.revise(++revised, noise);
    if (revised == groups.size()) {
      swept = revised = 0;
      sweep_end = table.size();
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    fading.transfer(archive);
    lottery.transfer(archive);
    table.transfer(archive, 0, [&](Weight& weight) {
      archive.non_negative(weight.precision);
      archive.number(weight.natural_mean);
      archive.word(weight.group);
      archive.word(weight.epoch);
      archive.expect(weight.group >= 1 && weight.group <= groups.size());
    });
    archive.count(sweep_end, table.size());
    archive.count(swept, sweep_end);
    archive.count(revised, groups.size());
    if (surprises.size() <= table.size()) watch_all();
  }
  template <class Archive>
  void transfer_watch(Archive& archive) {
    archive.choice(is_whole, true);
    for (Position at = 1; at <= table.size(); ++at) {
      surprises[at].transfer(archive);
      if (!have_own_noises()) continue;
      archive.non_negative(noises[at].squares);
      archive.non_negative(noises[at].degrees);
    }
  }

  Table<Weight> table;
  // For each position in the table. Deciding reads neither.
  Reserved<Watched> surprises;
  Reserved<OwnNoise<double>> noises;  // none for clicks
  Groups groups;
  Fading fading;
  Position swept = 0;
  Position sweep_end = 0;
  Position revised = 0;
  Random lottery;        // for room in a full table
  bool is_whole = true;  // if it is sure that no weight was ever pushed out, or turned away

 private:
  void watch_all() {
    surprises.reserve(table.capacity() + 1);
    surprises.resize(table.size() + 1);
    if (!have_own_noises()) return;
    noises.reserve(table.capacity() + 1);
    noises.resize(table.size() + 1);
  }

  // About twice the divergence of a weight from its prior, while that is small.
  double information(const Weight& weight, double noise) const noexcept {
    const double prior = groups[weight.group].precision;
    const Evidence held = fading.read(weight);
    return held.precision / prior + square(detail::estimate(held, prior).mean) * prior / noise;
  }

  // It takes the place of the least informed of a few. If that one knows more, it does so only by the square
  // of their ratio: a flood of ids that come once cannot wash out the frequent ones, and a new one that keeps
  // coming gets in.
  [[gnu::noinline]] Position make_way_for(const Weight& weight, double noise) noexcept {
    constexpr int kCandidates = 8;
    is_whole = false;
    Position candidates[kCandidates];
    Position weakest = 0;
    for (Position& at : candidates) {
      at = 1 + Position((lottery.word() >> 32) * table.size() >> 32);
      __builtin_prefetch(&table[at]);
    }
    double least = HUGE_VAL;
    for (const Position at : candidates) {
      if (const double held = information(table[at], noise); held < least) {
        least = held;
        weakest = at;
      }
    }
    if (!(lottery.uniform() * square(least) < square(information(weight, noise)))) return 0;
    table.replace(weakest, weight);
    surprises[weakest] = {};
    if (have_own_noises()) noises[weakest] = {};
    return weakest;
  }
};

}  // namespace glb_fast::detail
