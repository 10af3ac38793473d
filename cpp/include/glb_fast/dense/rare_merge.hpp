// Adding Gaussians misjudges a rate when the parts have seen few events: what each knows of it is a count of
// events and one of misses or exposure, and those are what add. So the logit is corrected at a few typical
// rows, by the difference between the two ways of merging there.
//
// There is one such row for each feature that is either off or on, as an intercept or a one-hot arm is: the
// mean of the rows that had it on, by the curvature that they added.
#pragma once

#include "glb_fast/dense/model.hpp"

namespace glb_fast::detail {

// An ellipsoid to merge, and how many times it counts: a common ancestor's is negative.
struct Part {
  const DenseModel& model;
  const Ellipsoid& ellipsoid;
  double times;
};

// Rewrites rows from the coordinates of one model's ellipsoids in those of another's.
template <class SomeRows>
void recentre(SomeRows&& rows, const DenseModel& from, const DenseModel& to) {
  const Index dim = to.layout.slopes();
  if (to.recipe.centres)
    rows.leftCols(dim) += rows.col(dim) * (from.origin - to.origin).head(dim).transpose();
  if (!from.landmarks.has_landmarks_of(to.landmarks))
    rows.middleCols(to.layout.linear(), to.layout.landmarks) *= from.landmarks.translation_from(to.landmarks);
}

// The one value that feature j takes besides 0, if there is just one.
inline std::optional<double> value_when_on(const DenseModel& model, Index j) {
  if (j == model.layout.slopes()) return 1;
  if (j >= model.raw.size()) return {};
  const ColumnScale& scale = model.raw[j].scale;
  const bool one_value = scale.is_constant() || (scale.is_binary() && scale.lowest * scale.highest == 0);
  const double value = scale.highest != 0 ? scale.highest : scale.lowest;
  return one_value && value != 0 ? std::optional(value) : std::nullopt;
}

// What is known of one logit, in both forms.
struct CountedEvents {
  CountedEvents(Family family, double logit, double variance)
      : precision(1 / variance), moment(logit / variance) {
    const double odds = mean(Family::poisson, logit);
    events = (family == Family::logistic ? 1 + odds : 1) / variance;
    misses = events / odds;
  }

  void add(const CountedEvents& other, double times) noexcept {
    precision += times * other.precision;
    moment += times * other.moment;
    events += times * other.events;
    misses += times * other.misses;
  }

  void lower_by(double logit) noexcept {
    moment -= logit * precision;
    misses *= mean(Family::poisson, logit);
  }

  double precision, moment;  // as a Gaussian
  double events, misses;     // as a Beta or a Gamma
};

class RareMerge {
 public:
  // `result` is the parts' sum as Gaussians.
  RareMerge(const DenseModel& merged, Ellipsoid& result, Workspace& work)
      : merged_(merged), family_(merged.recipe.family), result_(result), work_(work) {
    find_typical_rows();
  }

  void correct(const std::vector<Part>& parts) {
    const auto has_data = [](const Part& part) { return part.ellipsoid.updates > 0; };
    if (rows_.rows() == 0 || std::count_if(parts.begin(), parts.end(), has_data) < 2) return;
    std::vector<CountedEvents> sums = prior_evidence(rows_, result_);
    // The heirs of a base share its start, and each of the others has had its own.
    const bool cold = parts.back().times > 0 || !has_data(parts.back());
    if (cold && always_on_ > 0) temper(parts);
    Vector targets = rows_ * result_.centre.head(rows_.cols());
    for (const Part& part : parts) add(part, cold, sums);

    for (Index n = 0; n < rows_.rows(); ++n) {
      // Shards of different segments know far less of the typical row than their sum does, and then
      // their own logits there are guesses.
      constexpr double kUsualShare = 0.25;
      const double share = sums[n].precision * measure(result_.metric, rows_.row(n));
      targets[n] += square(std::clamp(share / kUsualShare, 0.0, 1.0)) *
                    correction(targets[n], sums[n], double(parts.size()));
    }
    // Meeting one target moves the logits that go with it, and a softmax's all do.
    constexpr int kSoftmaxSweeps = 16;
    for (int sweep = 0; sweep < (merged_.layout.blocks() > 1 ? kSoftmaxSweeps : 1); ++sweep) {
      for (Index n = 0; n < rows_.rows(); ++n) {
        if (!std::isfinite(targets[n])) continue;
        const double variance = measure(result_.metric, rows_.row(n));
        result_.metric.solve(work_.probe);
        add_multiple(result_.centre, (targets[n] - dot(work_.x, result_.centre)) / variance,
                     work_.probe.solved);
      }
    }
  }

 private:
  double correction(double logit, const CountedEvents& sum, double parts) const noexcept {
    const double counted = std::log(sum.events / sum.misses);
    // While a part has this few events, its Gaussian says so little that the counts replace it outright. A
    // softmax's logits merge as Gaussians only together, so they have no other correction.
    const bool softmax = merged_.layout.blocks() > 1;
    const double few_events = softmax ? 10 : 3;
    const double outright = std::min(1.0, few_events * parts / sum.precision);
    if (softmax) return outright * (counted - logit);
    const double difference = counted - sum.moment / sum.precision;
    return outright * (counted - logit) + (1 - outright) * difference;
  }

  // The commonest feature first, so that the rows that say more have the last word.
  void find_typical_rows() {
    constexpr double kLeastShare = 1e-6;  // of a feature's precision: less is rounding error, not data
    const Layout& layout = merged_.layout;
    const Matrix root = result_.metric.root();
    const Matrix prior_root = result_.prior.root();
    std::vector<std::pair<double, Vector>> found;
    for (Index j = 0; j < layout.coefficients(); ++j) {
      const Index feature = j % layout.width();
      const std::optional<double> value = value_when_on(merged_, feature);
      if (!value) continue;
      Vector raw = Vector::Unit(layout.coefficients(), j);  // reads the raw feature off an encoded row
      if (merged_.recipe.centres && j < layout.slopes()) raw[layout.slopes()] = merged_.origin[j];
      const Vector whole = root * raw;
      Vector row = root.transpose() * whole - prior_root.transpose() * (prior_root * raw);
      if (!(row.dot(raw) > kLeastShare * whole.squaredNorm())) continue;
      row *= *value / row.dot(raw);
      // A softmax's other blocks are other outcomes.
      row.head(j - feature).setZero();
      row.tail(row.size() - (j - feature) - layout.width()).setZero();
      // Of a duel's two rows, one that has it is enough.
      const double share = feature == layout.slopes() ? 1 : merged_.raw[feature].scale.presence;
      found.emplace_back(share, row);
      always_on_ += share > (merged_.recipe.scores_differences ? 0.45 : 0.99);
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });
    rows_.resize(Index(found.size()), layout.coefficients());
    for (Index n = 0; n < rows_.rows(); ++n) rows_.row(n) = found[n].second;
  }

  // Adds what the part has beyond its prior.
  void add(const Part& part, bool cold, std::vector<CountedEvents>& sums) {
    constexpr double kFewHits = 5;  // whose precision is mostly lost in doubt about the slopes
    const auto& [model, ellipsoid, times] = part;
    // A part knows its own rows, which may be of another time or segment. The merged slopes carry that over.
    Vector shift = Vector::Zero(rows_.cols());
    for (Index j = 0; merged_.layout.blocks() == 1 && j < merged_.raw.size(); ++j) {
      if (!value_when_on(merged_, j)) shift[j] = model.raw[j].scale.centre - merged_.raw[j].scale.centre;
    }
    const double rise = shift.dot(result_.centre.head(shift.size()));
    Matrix rows = rows_.rowwise() + shift.transpose();
    recentre(rows, merged_, model);
    const std::vector<CountedEvents> priors = prior_evidence(rows, ellipsoid);

    for (Index n = 0; n < rows.rows(); ++n) {
      const double variance = measure(ellipsoid.metric, rows.row(n));
      const double logit = dot(work_.x, ellipsoid.centre);
      CountedEvents evidence(family_, logit, variance);
      evidence.add(priors[n], -1);
      // The first steps gain precision that no event gave, which must not count once for each part.
      if (cold && merged_.layout.outcomes == 0) {
        const double hits = ellipsoid.events.hits / merged_.recipe.dispersion;
        const double misses = ellipsoid.events.misses / merged_.recipe.dispersion;
        const bool counts_all = n < always_on_ && hits < kFewHits;
        evidence.events = counts_all ? hits : std::min(evidence.events, hits);
        evidence.misses = counts_all ? misses : std::min(evidence.misses, misses);
      }
      if (cold && n < always_on_ && merged_.layout.blocks() > 1) {
        // An outcome's events are what its intercept has gained in precision, and outcome 0's are its misses.
        const double hits = gained_along(rows.row(n), ellipsoid);
        if (hits < kFewHits && ellipsoid.events.misses >= kFewHits) {
          evidence.events = hits;
          evidence.misses = ellipsoid.events.misses;
        }
      }
      evidence.lower_by(rise);
      sums[n].add(evidence, times);
    }
  }

  // The precision that the data have given to the constant feature in this row's block.
  template <class Row>
  double gained_along(const Row& row, const Ellipsoid& ellipsoid) const {
    Index constant = std::max<Index>(merged_.units.constant(), 0);
    while (constant + merged_.layout.width() < row.size() && row[constant] == 0)
      constant += merged_.layout.width();
    const double gained = ellipsoid.metric.root().col(constant).squaredNorm() -
                          ellipsoid.prior.root().col(constant).squaredNorm();
    return std::max(0.0, gained / square(row[constant]));
  }

  // Every part but one has paid again for starting with no idea of the slopes, and a few of its events went
  // on that. So the data count for less against the slopes' prior, and the intervals widen.
  void temper(const std::vector<Part>& parts) {
    constexpr double kEventsLost = 3;  // for each coefficient
    const double slopes = double(rows_.cols() - rows_.rows()) / double(merged_.layout.blocks());
    if (slopes == 0) return;
    const double most_lost = kEventsLost * (slopes + 1);
    double events = 0;
    double lost = 0;
    double largest = 0;
    const auto loss_of = [&](double own) { return own * most_lost / (own + most_lost); };
    for (const Part& part : parts) {
      if (part.times < 0 || part.ellipsoid.updates == 0) continue;
      Matrix row = rows_.topRows(1);
      recentre(row, merged_, part.model);
      const double own = 1 / measure(part.ellipsoid.metric, row.row(0));
      events += own;
      lost += loss_of(own);
      largest = std::max(largest, own);
    }
    const double factor = events / (events - lost + loss_of(largest));
    Prior& prior = result_.prior;
    for (Index term = 0; term < prior.size(); ++term) {
      if (value_when_on(merged_, term % prior.width())) continue;
      result_.pull(prior.direction(term, work_.direction), (factor - 1) * prior.precisions[term],
                   work_.probe);
      prior.precisions[term] *= factor;
    }
    result_.metric.forget(1 / factor);
    prior.precisions /= factor;
  }

  std::vector<CountedEvents> prior_evidence(const Matrix& rows, const Ellipsoid& ellipsoid) {
    lay(ellipsoid.prior, merged_.forgetting, false, work_.trial);
    std::vector<CountedEvents> evidence;
    for (const auto row : rows.rowwise()) evidence.emplace_back(family_, 0, measure(work_.trial, row));
    return evidence;
  }

  // Leaves the row in work_.x.
  template <class Row>
  double measure(const Metric& metric, const Row& row) {
    work_.x.head(row.size()) = row;
    return metric.measure(work_.x, work_.probe);
  }

  const DenseModel& merged_;
  Family family_;
  Ellipsoid& result_;
  Workspace& work_;
  Matrix rows_;          // the typical ones
  Index always_on_ = 0;  // how many of the first are those of features that every row has
};

}  // namespace glb_fast::detail
