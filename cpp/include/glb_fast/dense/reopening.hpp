// How a model that has held still takes in that a coefficient is wrong, or that a column has a new measure.
#pragma once

#include "glb_fast/dense/model.hpp"

namespace glb_fast::detail {

class Reopening {
 public:
  Reopening(DenseModel& model, Workspace& work) noexcept : model_(model), work_(work) {}

  [[gnu::noinline]] void follow_surprise(Ellipsoid& ellipsoid) noexcept {
    ++model_.changes;
    if (follow_season(ellipsoid)) return;
    ++ellipsoid.changes;
    ellipsoid.watch.take_suspects(
        [&](Index coefficient, double error) { reopen(ellipsoid, coefficient, error); });
  }

  // Column j had this centre and spread before.
  [[gnu::noinline]] void follow_column(Index j, double centre, double spread) noexcept {
    const ColumnScale& scale = model_.raw[j].scale;
    if (scale.is_constant()) return;
    model_.choose_prior_into(work_.chosen);
    const double moved = std::abs(scale.centre - centre) / scale.spread;
    const bool grew = scale.spread > practical::kGrossChange * spread || moved > practical::kGrossChange;
    const bool shrank =
        work_.chosen.precisions[j] * square(practical::kGrossChange) < model_.prior.precisions[j];
    if (spread == 0) {
      meet(j, centre);
    } else if ((grew || shrank) && !model_.opening.is_open()) {
      start_anew(j, moved > 1);
    }
    model_.follow_columns();
  }

 private:
  // A season moves every arm's level alike, and is no reason to doubt what tells them apart. If the other
  // arms' levels lean as this one's does, it moves them all by the mean error, and returns true.
  bool follow_season(const Ellipsoid& surprised) noexcept {
    const Index level = model_.units.constant();
    if (level < 0) return false;
    const Surprise<double> own = surprised.watch[level];
    Surprise<double> all{0, 0};
    for (const Ellipsoid& ellipsoid : model_.ellipsoids) {
      all.sum += ellipsoid.watch[level].sum;
      all.variance += ellipsoid.watch[level].variance;
    }
    const Surprise<double> others{all.sum - own.sum, all.variance - own.variance};
    // I settles at half the window. A surprise before it is halfway there is too sudden for a season.
    const bool is_sudden = own.variance < practical::kWindow / 4;
    if (is_sudden || others.excess(practical::kLean) <= 0 || others.sum * own.sum <= 0) return false;
    const double error =
        all.sum / (2 * all.variance) * model_.noise.variance() / std::sqrt(model_.noise.size2());
    model_.units.direction(level, work_.direction);
    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      add_multiple(ellipsoid.centre, error, work_.direction);
      ellipsoid.watch.forget_errors();
      ++ellipsoid.changes;
    }
    return true;
  }

  // Drops what the data said of one standard coefficient, which moves θ along v. Their share of H is
  // D = H − (the prior's), and loses Dv·vᵀD/vᵀDv. The coefficient returns to 0, unless its errors ask for
  // more of it: one far outside the prior would then start over for ever.
  void reopen(Ellipsoid& ellipsoid, Index coefficient, double error) noexcept {
    Vector& v = work_.direction;
    Vector& known = work_.previous;  // Dv
    const Prior& prior = ellipsoid.prior;
    model_.units.direction(coefficient, v);
    ellipsoid.metric.apply(v, known);
    const double natural_mean = known.dot(ellipsoid.centre);
    for (Index term = 0; term < prior.terms(); ++term) {
      const Vector& u = prior.direction(term, work_.x);
      known -= prior.precisions[term] * u.dot(v) * u;
    }
    const double precision = v.dot(known);
    if (!(precision > kNegligibleVariance)) return;
    const double held =
        known.dot(ellipsoid.centre);  // less than the natural mean if the coefficient is positive
    ellipsoid.pull(known, -1 / precision, work_.probe,
                   error * (natural_mean - held) > 0 ? held : natural_mean);
  }

  // A column that was constant has taught nothing of its slope, so only its prior changes. If it was 0, it is
  // coupled to nothing, and that takes O(1).
  void meet(Index j, double constant) noexcept {
    const bool lone = !model_.recipe.has_level || constant == model_.origin[j];
    const double precision = model_.prior.precisions[j] = work_.chosen.precisions[j];
    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      for (Index term = j; term < ellipsoid.prior.size(); term += model_.layout.width()) {
        if (lone) {
          ellipsoid.prior.precisions[term] = precision;
          ellipsoid.metric.set_lone_precision(term, model_.forgetting.held(ellipsoid.prior, term));
        } else {
          model_.forgetting.change_term(ellipsoid, term, precision, work_);
        }
      }
    }
  }

  // Drops all that is known of a column's slope, and of the level too if its centre has moved. They get the
  // prior that its new measure calls for.
  void start_anew(Index j, bool moved) noexcept {
    constexpr double kUnknown = 1e6;  // times a prior's variance
    const Prior& chosen = work_.chosen;
    const Index width = model_.layout.width();
    const Index constant = model_.units.constant();
    const bool frees_level = constant >= 0 && moved;
    const bool moves_anchor = constant < 0 || moved;
    const double slope_variance = 1 / std::min(chosen.precisions[j], model_.prior.precisions[j]);
    model_.prior.precisions[j] = chosen.precisions[j];
    if (frees_level) model_.prior.precisions[constant] = chosen.precisions[constant];
    if (moves_anchor) model_.prior.anchors(j, 0) = chosen.anchors(j, 0);

    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      Prior& prior = ellipsoid.prior;
      ++ellipsoid.changes;
      work_.previous = ellipsoid.centre;
      for (Index first = 0; first < prior.size(); first += width) {
        model_.units.direction(first + j, work_.direction);
        work_.direction /= work_.direction[first + j];
        ellipsoid.metric.widen(work_.direction, kUnknown * slope_variance);
        if (!frees_level) continue;
        work_.direction.setUnit(first + constant);
        ellipsoid.metric.widen(work_.direction,
                               kUnknown / (chosen.precisions[width] * square(chosen.anchors(constant, 0))));
      }
      for (Index block = 0; block < model_.layout.blocks(); ++block) {
        const Index anchor = prior.size() + block;
        const double level = prior.direction(anchor, work_.direction).dot(work_.previous);
        prior.anchors(j, block) = model_.prior.anchors(j, 0);
        lay_term(ellipsoid, block * width + j, chosen.precisions[j], 0);
        if (frees_level) lay_term(ellipsoid, block * width + constant, chosen.precisions[constant], 0);
        if (moves_anchor) lay_term(ellipsoid, anchor, prior.precisions[anchor], level);
      }
    }
    model_.identity = {};  // widths have grown
    ++model_.changes;
  }

  // Of which H holds nothing.
  void lay_term(Ellipsoid& ellipsoid, Index term, double precision, double mean) noexcept {
    Prior& prior = ellipsoid.prior;
    prior.precisions[term] = precision;
    ellipsoid.pull(prior.direction(term, work_.direction), precision * model_.forgetting.surplus(prior, term),
                   work_.probe, mean);
  }

  DenseModel& model_;
  Workspace& work_;
};

}  // namespace glb_fast::detail
