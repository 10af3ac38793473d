// Bounds on a catalogue's scores, from its rows in bytes: see numerics/byte_rows.hpp.
//
// Let x = c + step·u∘(q + e), with a context folded into the centres c and the units u. Round u∘θ to t·φ, and
// u∘√B up to s·ω, for integers φ and ω, where B is the WidthBound. Then
//
//   xᵀθ ≤ cᵀθ + step·(t·qᵀφ + kError·‖u∘θ‖₁ + 127·‖u∘θ − t·φ‖₁)
//   width(x) ≤ width(c) + step·s·(‖q∘ω‖ + kError·‖ω‖)
//
// At a glance, ‖q∘ω‖ ≤ ‖q‖₄·‖ω‖₄ spares a second sum over the row.
//
// Each term has a margin for the rounding of floats, and of the doubles that scores are summed in.
#pragma once

#include "glb_fast/dense/batch_scorer.hpp"
#include "glb_fast/dense/byte_kernels.hpp"

namespace glb_fast::detail {

class ByteScreen {
 public:
  static constexpr Index kGroup = ByteRows::kGroup;
  static constexpr int kSide = kernels::kRowLanes;
  static constexpr int kParts = kGroup / kSide;
  using Lanes = kernels::RowLanes;

  // Where bounds on widths come from, beside the memory.
  enum class Widths { remembered, at_a_glance, summed };

  // kGroup arms in a row.
  struct Group {
    Index operator[](int n) const noexcept { return first + n; }
    Lanes read(const float* for_each_arm, int part) const noexcept {
      return Lanes::Map(for_each_arm + first + part * kSide);
    }
    auto rows(const ByteRows& all, int part) const noexcept {
      const std::int8_t* const bytes = all.bytes(first + part * kSide);
      const Index stride = all.stride();
      return [=](int lane) { return bytes + lane * stride; };
    }

    Index first;
    Widths widths;
  };

  // Any kGroup arms.
  struct Scattered {
    Index operator[](int n) const noexcept { return arms[n]; }
    Lanes read(const float* for_each_arm, int part) const noexcept {
      return Lanes::NullaryExpr([&](Index lane) { return for_each_arm[arms[part * kSide + lane]]; });
    }
    auto rows(const ByteRows& all, int part) const noexcept {
      return [&, part](int lane) { return all.bytes(arms[part * kSide + lane]); };
    }

    Index arms[kGroup];
    static constexpr Widths widths = Widths::summed;
  };

  // None is NaN. Scores are less offset().
  struct Bounds {
    Eigen::Array<float, kGroup, 1> scores;
    float top, stretched_width;  // over all the arms
  };

  explicit ByteScreen(Index dim) : coefficients_(dim + ByteRows::kChunk), weights_(coefficients_) {
    sentinels_.reserve(dim * Column::kRoom);
  }

  // Starts a call. Returns whether its magnitudes suit floats.
  [[gnu::noinline]] bool prepare(const ArmReading& reading, double steepness, const WidthBound& bound,
                                 Workspace& work) noexcept {
    rows_ = &reading.offer.catalogue()->bytes;
    Vector& centres = work.x;
    Vector& units = work.direction;
    centres.setZero();
    units.setZero();
    for (Index j = 0; j < reading.offer.dim(); ++j) {
      const double factor = reading.offer.context ? reading.offer.context[j] : 1;
      centres[j] = factor * rows_->centre(j);
      units[j] = factor * rows_->unit(j);
    }
    list_sentinels(reading.columns, centres, units);
    steepness_ = narrowed(steepness);
    neglect_ = {narrowed(reading.rule.neglect.usual_precision), narrowed(reading.rule.neglect.gain * M_LN2),
                narrowed(reading.rule.neglect.spikes)};
    usual_width_ = 1 / std::sqrt(neglect_.usual_precision);
    round_theta(reading.rule.theta, centres, units, reading.offer.dim());
    round_bound(bound, reading.rule.metric, centres, units, work.probe);
    const float largest =
        std::max({per_dot_, slack_, per_length_, centre_width_, steepness_, neglect_.spikes});
    return largest < kLargest && neglect_.usual_precision < square(kLargest);
  }

  double offset() const noexcept { return offset_; }
  // Equal in two calls that would take the same rows for ones with sentinels.
  std::uint64_t sentinels() const noexcept { return sentinels_print_; }

  [[gnu::always_inline]] void prefetch_group(Index first, const CatalogueMemory* memory) const noexcept {
    for (Index j = 0; j < kGroup * rows_->stride(); j += 64) __builtin_prefetch(rows_->bytes(first) + j);
    for (Index row = first; row < first + kGroup; row += 64 / sizeof(float)) {
      __builtin_prefetch(rows_->steps() + row);
      if (memory) __builtin_prefetch(memory->widths() + row);
    }
  }
  [[gnu::always_inline]] void prefetch(Index row, const CatalogueMemory* memory) const noexcept {
    for (Index j = 0; j < rows_->stride(); j += 64) __builtin_prefetch(rows_->bytes(row) + j);
    __builtin_prefetch(rows_->steps() + row);
    if (memory) __builtin_prefetch(memory->widths() + row);
  }

  // Of the arms that a Group or a Scattered names. `memory` may be null.
  template <class Arms>
  [[gnu::flatten]] void look(const Arms& arms, const CatalogueMemory* memory, Bounds& bounds) const noexcept {
    // Stage by stage, so that the processor overlaps the long chains of steps in each.
    Lanes dots[kParts], squares[kParts], steps[kParts], widths[kParts];
    for (int part = 0; part < kParts; ++part) {
      const auto rows = arms.rows(*rows_, part);
      dots[part] = kernels::sum_bytes<false>(rows, rows_->stride(), coefficients_.data());
      if (arms.widths == Widths::summed)
        squares[part] = kernels::sum_bytes<true>(rows, rows_->stride(), weights_.data());
    }
    const float widening = memory ? float(memory->widening() * kRoundingMargin) : 1;
    for (int part = 0; part < kParts; ++part) {
      steps[part] = arms.read(rows_->steps(), part);
      widths[part] =
          memory ? Lanes(widening * arms.read(memory->widths(), part)) : Lanes::Constant(HUGE_VALF);
    }
    for (int part = 0; part < kParts && arms.widths != Widths::remembered; ++part) {
      const Lanes lengths = arms.widths == Widths::summed
                                ? kernels::root(squares[part])
                                : Lanes(weights_norm4_ * arms.read(rows_->norms4(), part));
      widths[part] = widths[part].min(centre_width_ + steps[part] * (per_length_ * lengths + length_slack_));
    }
    if (largest_of(widths) > usual_width_) {
      for (Lanes& some : widths) some *= kernels::root(1 + neglect_bound(some));
    }
    Lanes scores[kParts];
    for (int part = 0; part < kParts; ++part) {
      scores[part] = steps[part] * (per_dot_ * dots[part] + slack_) + steepness_ * widths[part];
      bounds.scores.segment<kSide>(part * kSide) = scores[part];
    }
    bounds.top = largest_of(scores);
    bounds.stretched_width = largest_of(widths);
    if (!sentinels_.empty()) pass_sentinels(arms, steps, bounds);
  }

  // A bit for each arm whose bound may reach this score.
  std::uint32_t arms_reaching(const Bounds& bounds, double score) const noexcept {
    const auto least = float(std::clamp<double>(score - offset_, -FLT_MAX, FLT_MAX));
    std::uint32_t bits = 0;
    for (int part = 0; part < kParts; ++part)
      bits |= kernels::lanes_reaching(bounds.scores.segment<kSide>(part * kSide), least) << part * kSide;
    return bits;
  }

 private:
  static constexpr float kLargest = 1e12;
  static constexpr double kRoundingMargin = 1 + 1e-5;

  // A range of a column, in its units and from its centre, that holds all the values of one sentinel.
  struct Sentinel {
    Index column;
    double low, high;
    float least_step;  // of a row that can reach it
  };
  struct FloatNeglect {
    float usual_precision, gain, spikes;  // the gain is for each doubling
  };

  // At least a number that is not negative. It is never 0, which times an infinite step would be NaN.
  static float narrowed(double number) noexcept {
    constexpr double kLeast = 1e-18;
    return number < FLT_MAX / 2 ? float(number * kRoundingMargin + kLeast) : HUGE_VALF;
  }

  static float largest_of(const Lanes (&parts)[kParts]) noexcept {
    return parts[0].max(parts[1]).max(parts[2].max(parts[3])).maxCoeff();
  }

  // As Neglect::bound, of these widths' squares.
  Lanes neglect_bound(const Lanes& widths) const noexcept {
    const Lanes ratios = (widths.min(1.0f).square() * neglect_.usual_precision).max(1.0f);
    const Lanes doublings = kernels::bits_as_numbers(ratios) * 0x1p-23f - (FLT_MAX_EXP - 1 - 0.087f);
    return neglect_.gain * doublings + neglect_.spikes * (ratios - 1);
  }

  void round_theta(const Vector& theta, const Vector& centres, const Vector& units, Index dim) noexcept {
    constexpr double kSummingMargin = 1e-11;  // above d·2⁻⁵³ for any d
    const double largest = std::min<double>(INT16_MAX, INT32_MAX / (ByteRows::kLargest * dim));
    const auto scaled = units.array() * theta.array();
    const double per_dot = narrowed(scaled.abs().maxCoeff() / largest);
    double lost = 0;
    for (Index j = 0; j < dim && per_dot < kLargest; ++j) {
      coefficients_[j] = std::int16_t(scaled[j] / per_dot + std::copysign(0.5, scaled[j]));
      lost += std::abs(scaled[j] - per_dot * coefficients_[j]);
    }
    per_dot_ = float(per_dot);
    slack_ = narrowed(ByteRows::kError * scaled.abs().sum() + ByteRows::kLargest * lost);
    offset_ = dot(centres, theta) + kSummingMargin * centres.cwiseAbs().dot(theta.cwiseAbs());
  }

  void round_bound(const WidthBound& bound, const Metric& metric, const Vector& centres, const Vector& units,
                   Probe& probe) noexcept {
    const Index dim = metric.dim();
    const auto scaled = units.array().abs() * bound.weights().array().sqrt() * bound.growth(metric);
    // Each ωⱼ is rounded up by less than 1, and so ‖ω‖ by less than √d.
    const double longest = std::sqrt(double(INT32_MAX)) / ByteRows::kLargest - std::sqrt(double(dim));
    const double largest = INT16_MAX / ByteRows::kLargest - 1;
    const double per_length =
        narrowed(std::max(scaled.matrix().norm() / longest, scaled.maxCoeff() / largest));
    double length2 = 0;
    double fourths = 0;
    for (Index j = 0; j < dim && per_length < kLargest; ++j) {
      weights_[j] = std::int16_t(1 + scaled[j] / per_length);
      length2 += square(weights_[j]);
      fourths += square(square(weights_[j]));
    }
    weights_norm4_ = narrowed(std::sqrt(std::sqrt(fourths)));
    per_length_ = narrowed(per_length);
    length_slack_ = narrowed(per_length * ByteRows::kError * std::sqrt(length2));
    const double margin = (kRoundingMargin - 1) * std::sqrt(bound.variance(centres, metric));
    centre_width_ = narrowed(std::sqrt(metric.measure(centres, probe)) + margin);
  }

  void list_sentinels(const Columns* columns, const Vector& centres, const Vector& units) noexcept {
    sentinels_.clear();
    sentinels_print_ = 0;
    if (!columns) return;
    columns->for_each_sentinel([&](Index j, double low, double high) {
      // A context's 0 makes every value 0, which is never a sentinel.
      if (units[j] == 0) return;
      const auto [from, to] = std::minmax({(low - centres[j]) / units[j], (high - centres[j]) / units[j]});
      if (std::max(from, -to) > rows_->extent(j)) return;
      sentinels_.push_back({j, from, to, float(std::max({from, -to, 0.0}) / (ByteRows::kLargest + 1))});
      sentinels_print_ = scramble(sentinels_print_ + bits_of(low) + std::uint64_t(j));
    });
    std::sort(sentinels_.begin(), sentinels_.end(),
              [](const Sentinel& a, const Sentinel& b) { return a.least_step < b.least_step; });
  }

  // The bytes say nothing of a row that the model reads otherwise.
  template <class Arms>
  void pass_sentinels(const Arms& arms, const Lanes (&steps)[kParts], Bounds& bounds) const noexcept {
    for (const Sentinel& sentinel : sentinels_) {
      std::uint32_t wide = 0;
      for (int part = 0; part < kParts; ++part)
        wide |= kernels::lanes_reaching(steps[part], sentinel.least_step) << part * kSide;
      if (wide == 0) return;
      for (; wide != 0; wide &= wide - 1) {
        const int n = __builtin_ctz(wide);
        const double step = rows_->steps()[arms[n]];
        const double q = rows_->bytes(arms[n])[sentinel.column];
        if ((step * (q + 1) >= sentinel.low) & (step * (q - 1) <= sentinel.high))
          bounds.scores[n] = bounds.top = HUGE_VALF;
      }
    }
  }

  const ByteRows* rows_ = nullptr;
  std::vector<std::int16_t> coefficients_, weights_;  // φ and ω, and then zeros
  double offset_ = 0;
  float per_dot_ = 0;
  float slack_ = 0;
  float centre_width_ = 0;
  float per_length_ = 0;
  float length_slack_ = 0;
  float weights_norm4_ = 0;
  float steepness_ = 0;
  FloatNeglect neglect_{};
  float usual_width_ = 0;  // no smaller one is stretched

  std::vector<Sentinel> sentinels_;
  std::uint64_t sentinels_print_ = 0;
};

}  // namespace glb_fast::detail
