// Keeps the ellipsoids' priors at what the data call for, and their estimates with them.
//
// A target follows the chosen prior wherever the two have drifted apart. Moving a term of an ellipsoid costs
// as much as an update, so each update moves only a few: of its own ellipsoid, and of one other in turn.
#pragma once

#include <vector>

#include "glb_fast/dense/forgetting.hpp"
#include "glb_fast/features/feature_scales.hpp"

namespace glb_fast::detail {

struct Adaptation {
  // `first` has one block.
  explicit Adaptation(const Prior& first) : target(first), chosen(first), coupled(first.width()) {}

  bool awaits_news() const noexcept { return !all_coupled_; }
  // Whether the encoded row has a feature that no ellipsoid has met.
  bool is_news(const Vector& x) const noexcept {
    bool news = false;
    for (Index j = 0; j < target.width(); ++j) news |= !coupled[j] && x[j] != 0;
    return news;
  }
  // Marks the features at which these numbers, of any meaning, are not zero.
  template <class Number>
  void couple(const Number* x) noexcept {
    all_coupled_ = true;
    for (Index j = 0; j < target.width(); ++j) all_coupled_ &= bool(coupled[j] |= x[j] != 0);
  }
  // For ellipsoids that hold the target, and no data.
  void uncouple() noexcept {
    std::fill(coupled.begin(), coupled.end(), 0);
    couple(target.anchors.data());
  }

  // After `chosen` has been written. A coefficient that nothing is coupled to moves at once, in O(1).
  void retarget(const FeatureScales& scales, const Forgetting& forgetting,
                std::vector<Ellipsoid>& ellipsoids) noexcept {
    const Index width = target.width();
    for (Index j = 0; j < width; ++j) {
      const double precision = chosen.precisions[j];
      const bool newly_met = !coupled[j] && scales.scale2(j) > 0;
      if (!newly_met && !has_drifted(target.precisions[j], precision)) continue;
      target.precisions[j] = precision;
      for (Ellipsoid& ellipsoid : ellipsoids) {
        ellipsoid.lags = ellipsoid.lags || coupled[j];
        for (Index term = j; !coupled[j] && term < ellipsoid.prior.size(); term += width) {
          ellipsoid.prior.precisions[term] = precision;
          ellipsoid.metric.set_lone_precision(term, forgetting.held(ellipsoid.prior, term));
        }
      }
    }
    // The prior variance of the logit's change between the two anchors, against the variance at one.
    double lag = 0;
    for (Index j = 0; j < width; ++j) {
      const double gap = chosen.anchors(j, 0) - target.anchors(j, 0);
      if (gap != 0) lag += square(gap) / target.precisions[j];
    }
    if (lag * chosen.precisions[width] > kLag ||
        has_drifted(target.precisions[width], chosen.precisions[width])) {
      target.precisions[width] = chosen.precisions[width];
      target.anchors = chosen.anchors;
      for (Ellipsoid& ellipsoid : ellipsoids) ellipsoid.lags = true;
    }
    couple(target.anchors.data());
  }

  void catch_up(const Forgetting& forgetting, std::vector<Ellipsoid>& ellipsoids, Index updated,
                std::int64_t round, Workspace& work) const noexcept {
    Ellipsoid& own = ellipsoids[updated];
    Ellipsoid& other = ellipsoids[ellipsoids.size() == 1 ? 0 : round % Index(ellipsoids.size())];
    for (int move = 0; move < kOwnMoves && own.lags; ++move) move_furthest_term(forgetting, own, work);
    for (int move = 0; move < kOtherMoves && other.lags; ++move) move_furthest_term(forgetting, other, work);
  }

  // Writes the target as a prior of any number of blocks.
  void copy_target(Prior& prior) const noexcept {
    for (Index term = 0; term < prior.terms(); ++term) prior.precisions[term] = target_precision(prior, term);
    prior.anchors.colwise() = target.anchors.col(0);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    target.transfer(archive);
    for (auto& flag : coupled) archive.choice(flag, std::uint8_t{1});
  }

  Prior target;
  Prior chosen;                       // a buffer
  std::vector<std::uint8_t> coupled;  // whether data or an anchor ties a feature's coefficients to the others

 private:
  static constexpr int kOwnMoves = 4;
  static constexpr int kOtherMoves = 2;
  // Not round numbers, which the statistics of one-hot features would hit exactly.
  static constexpr double kDrift = 2.0183;
  static constexpr double kLag = 0.0503;
  // Taking away more at once would cancel too many digits; the rest follows in later moves.
  static constexpr double kSteepestFall = 1e-3;
  // A change in the noise puts all terms equally far off. The first then moves, whatever the rounding.
  static constexpr double kTie = 1 + 1e-9;

  static bool has_drifted(double from, double to) noexcept {
    return to > kDrift * from || to * kDrift < from;
  }

  double target_precision(const Prior& prior, Index term) const noexcept {
    return target.precisions[term < prior.size() ? term % prior.width() : prior.width()];
  }

  [[gnu::noinline]] void move_furthest_term(const Forgetting& forgetting, Ellipsoid& ellipsoid,
                                            Workspace& work) const noexcept {
    Prior& prior = ellipsoid.prior;
    Index furthest = -1;
    double most = 1;
    for (Index term = 0; term < prior.terms(); ++term) {
      const double held = prior.precisions[term];
      const double wanted = target_precision(prior, term);
      double ratio = held == wanted ? 1 : std::max(held, wanted) / std::min(held, wanted);
      // An anchor goes before an axis that is only a little off, as its own lag has no ratio.
      if (term >= prior.size() && prior.anchors.col(term - prior.size()) != target.anchors)
        ratio *= square(kDrift);
      if (ratio > most) {
        most = kTie * ratio;
        furthest = term;
      }
    }
    ellipsoid.lags = furthest >= 0;
    if (!ellipsoid.lags) return;

    const double held = prior.precisions[furthest];
    const double surplus = forgetting.surplus(prior, furthest);
    const double wanted = target_precision(prior, furthest);
    const double next = prior.precisions[furthest] = wanted > 0 ? std::max(wanted, kSteepestFall * held) : 0;
    if (furthest < prior.size()) {
      ellipsoid.pull(prior.direction(furthest, work.direction), (next - held) * surplus, work.probe);
      return;
    }
    // The new anchor takes hold before the old one lets go.
    prior.direction(furthest, work.previous);
    prior.anchors.col(furthest - prior.size()) = target.anchors;
    ellipsoid.pull(prior.direction(furthest, work.direction), next * surplus, work.probe);
    ellipsoid.pull(work.previous, -held * surplus, work.probe);
  }

  bool all_coupled_ = false;  // if so; it only saves looking
};

}  // namespace glb_fast::detail
