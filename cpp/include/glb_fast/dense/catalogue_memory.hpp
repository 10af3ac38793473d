// What a scratch remembers of one catalogue under one model, so that most arms need not be read at all.
//
// For each arm it has a bound on its width. For each group of arms it has bounds on their scores and on their
// stretched widths, from when it last read them. Since then a score has risen by at most
//
//   (its stretched width)·(‖the change in θ‖ in the H norm + the rise in β)
//
// An odometer adds up the changes in θ, so a group stays unread until that has used up its distance from the
// best score. θ wanders to and fro, so the odometer takes strides of several rounds, from anchor to anchor.
//
// Widths grow under forgetting and surprise, and stretches with neglect. So both are stored in units that
// grow as much.
#pragma once

#include "glb_fast/dense/width_tools.hpp"
#include "glb_fast/numerics/arm_set.hpp"

namespace glb_fast::detail {

class CatalogueMemory {
 public:
  static constexpr Index kGroup = ByteRows::kGroup;
  static constexpr Index groups_of(Index arms) noexcept { return (arms + kGroup - 1) / kGroup; }

  explicit CatalogueMemory(Index dim)
      : margin_(0x1p-20 * std::sqrt(double(dim))), anchor_(padded_zeros(dim)), change_(anchor_) {}

  // It takes memory only when it is used.
  void reserve(Index arms) {
    widths_.reserve(groups_of(arms) * kGroup);
    for (std::vector<double>* numbers : of_groups()) numbers->reserve(groups_of(arms));
  }

  bool is_of(const Catalogue& catalogue) const noexcept { return catalogue.number == number_; }
  void discard() noexcept { number_ = 0; }

  // Starts a call, and forgets the rows that have changed.
  void open(const Catalogue& catalogue, const Metric& metric) noexcept {
    const Index missed = catalogue.changes - changes_;
    if (!is_of(catalogue) || missed < 0 || missed > Catalogue::kChangesKept) start_anew(catalogue, metric);
    if (changes_ != catalogue.changes || widths_.empty()) catch_up(catalogue);
    widening_ *= metric.widening_since(std::exchange(log_growth_, metric.log_growth()));
    if (widening_ > kLargestUnit) return_to_unit_widths();
  }

  // ---- Arms

  // Before widening().
  const float* widths() const noexcept { return widths_.data(); }
  double widening() const noexcept { return widening_; }
  double width(Index arm) const noexcept { return widths_[arm] * widening_; }

  // The margin is a share of the arm's diagonal bound. It covers rounding here, and in later updates.
  void store(Index arm, double width, double diagonal_bound) noexcept {
    const double stored = (width + margin_ * diagonal_bound) / widening_;
    if (stored < widths_[arm] && stored < FLT_MAX) widths_[arm] = std::max(float(stored), FLT_MIN);
  }

  bool has_widths(Index group) const noexcept { return informations_[group] > -HUGE_VAL; }
  // Whether a group's widths may have shrunk much since they were last all computed.
  bool is_stale(Index group, const Metric& metric) const noexcept {
    return metric.information() - informations_[group] > WidthBound::kLoosened * double(metric.dim());
  }
  void note_refresh(Index group, const Metric& metric) noexcept {
    informations_[group] = metric.information();
  }

  // ---- Groups

  // Takes in how far the model has moved. `sentinels` tells the sets of them apart. Returns whether the
  // groups have bounds. If not, every one must be recorded.
  bool follow(const ScoreRule& rule, double steepness, std::uint64_t sentinels) noexcept {
    const double widening = rule.metric.widening_since(followed_log_growth_);
    if (widening != 1) stretching_ *= std::pow(widening, neglect_.steepest_growth());
    if (!(rule.neglect == neglect_)) stretching_ *= rule.neglect.over(neglect_);
    const bool has_bounds = has_tops_ && stretching_ < kLargestUnit && sentinels == sentinels_;
    followed_log_growth_ = rule.metric.log_growth();
    neglect_ = rule.neglect;
    sentinels_ = sentinels;
    has_tops_ = true;

    if (has_bounds) {
      change_ = rule.theta - anchor_;
      distance_ = kRoundingMargin * stretching_ * rule.metric.length(change_);
    } else {
      stretching_ = 1;
      odometer_ = distance_ = 0;
    }
    if (!has_bounds || ++calls_ >= kStride) {
      odometer_ += std::exchange(distance_, 0);
      anchor_ = rule.theta;
      calls_ = 0;
    }
    steepness_ = stretching_ * steepness;
    return has_bounds;
  }

  // Writes a bound on each group's scores.
  void bound_scores(double* bounds) const noexcept {
    const double reading = (odometer_ + distance_) * (1 + 4 * kRounding);
    const auto all = [](const std::vector<double>& numbers) {
      return Eigen::ArrayXd::Map(numbers.data(), Index(numbers.size()));
    };
    const auto steeper = steepness_ - all(steepnesses_);
    Eigen::ArrayXd::Map(bounds, Index(tops_.size())) =
        all(tops_) + all(exposures_) * (reading - all(readings_) + steeper.max(0.0));
  }

  // Bounds on a group's scores and stretched widths, as the model stands.
  void record(Index group, double top, double stretched_width) noexcept {
    tops_[group] = top;
    exposures_[group] = top < HUGE_VAL ? stretched_width / stretching_ : 0;
    steepnesses_[group] = steepness_;
    readings_[group] = odometer_ - distance_;
  }

  std::uint64_t last_used = 0;

 private:
  static constexpr int kStride = 4;
  static constexpr double kLargestUnit = 1e6;  // far from a float's limits
  static constexpr double kRoundingMargin = 1 + 1e-6;

  std::array<std::vector<double>*, 5> of_groups() noexcept {
    return {&tops_, &exposures_, &steepnesses_, &readings_, &informations_};
  }

  [[gnu::noinline]] void start_anew(const Catalogue& catalogue, const Metric& metric) noexcept {
    number_ = catalogue.number;
    changes_ = catalogue.changes;
    log_growth_ = followed_log_growth_ = metric.log_growth();
    widening_ = 1;
    has_tops_ = false;
    widths_.clear();
    for (std::vector<double>* numbers : of_groups()) numbers->clear();
  }

  [[gnu::noinline]] void catch_up(const Catalogue& catalogue) noexcept {
    const Index groups = groups_of(catalogue.count);
    widths_.resize(groups * kGroup, HUGE_VALF);
    tops_.resize(groups, HUGE_VAL);
    informations_.resize(groups, -HUGE_VAL);
    for (std::vector<double>* numbers : of_groups()) numbers->resize(groups, 0);
    for (; changes_ < catalogue.changes; ++changes_) {
      const Index row = catalogue.changed_rows[changes_ % Catalogue::kChangesKept];
      widths_[row] = HUGE_VALF;
      tops_[row / kGroup] = HUGE_VAL;
      informations_[row / kGroup] = -HUGE_VAL;
    }
  }

  [[gnu::noinline]] void return_to_unit_widths() noexcept {
    const double factor = std::exchange(widening_, 1) * kRoundingMargin;
    for (float& width : widths_) width = width * factor < FLT_MAX ? float(width * factor) : HUGE_VALF;
  }

  // Of the catalogue, when it was last seen
  std::uint64_t number_ = 0;
  Index changes_ = 0;

  double margin_;
  std::vector<float> widths_;  // in units of widening_
  double widening_ = 1;
  double log_growth_ = 0;

  // For each group
  std::vector<double> tops_;
  std::vector<double> exposures_;     // its stretched width, in units of stretching_
  std::vector<double> steepnesses_;   // at which it was read
  std::vector<double> readings_;      // of the odometer, less the way back to the anchor
  std::vector<double> informations_;  // of the metric, when its widths were computed
  bool has_tops_ = false;

  // Of the last call that followed the model
  double followed_log_growth_ = 0;
  Neglect neglect_;
  std::uint64_t sentinels_ = 0;
  double stretching_ = 1;
  double odometer_ = 0;  // at the anchor
  double distance_ = 0;  // from it
  Vector anchor_, change_;
  double steepness_ = 0;  // β, times stretching_
  int calls_ = 0;         // since the anchor was laid
};

}  // namespace glb_fast::detail
