// Models that have measured a number apart have curves over different knots. Before they merge, each curve is
// drawn again over common ones.
//
// A curve is the weights of a number's terms with one term of the other side. Each model knows it near its
// own values, and only up to a constant, which it shares with the weight of that other term alone. So the
// common curve is fitted to all the models' at once, with a constant for each.
#pragma once

#include <Eigen/Cholesky>
#include <map>
#include <unordered_map>

#include "glb_fast/sparse/weights.hpp"

namespace glb_fast::detail {

struct Belief {
  double mean = 0;
  double precision = 0;  // λ
};

// The weights of one model in one group.
using Beliefs = std::unordered_map<Key, Belief>;

// A model's share in the curves of one group.
struct CurveSource {
  const NumberScale* scale;
  Beliefs* curves;
  Beliefs* constants;  // the group that has the constant in the number's place
};

class CurveTranslation {
 public:
  // `prior` is the group's precision.
  CurveTranslation(const Encoding& number, double prior) : number_(number), prior_(prior) {}

  void run(const std::vector<CurveSource>& sources) {
    std::map<Key, std::vector<Curve>> curves;  // by the other side's term
    std::vector<Points> points;
    points.reserve(sources.size());
    for (const CurveSource& source : sources) {
      if (!source.scale) continue;
      points.push_back({terms_at(*source.scale, *source.scale), terms_at(*source.scale, *number_.scale)});
      take_curves(source, points.back(), curves);
    }
    for (const auto& [other, alike] : curves) redraw(other, alike);
  }

 private:
  static constexpr int kTerms = NumberScale::kTerms;
  using PerTerm = Eigen::Matrix<double, kTerms, 1>;
  using PerPoint = Eigen::Matrix<double, Eigen::Dynamic, kTerms>;

  // A model's sample of the number, as its own terms and as the common ones.
  struct Points {
    PerPoint own, common;
  };

  struct Curve {
    const CurveSource* source;
    const Points* points;
    PerTerm means = PerTerm::Zero();
    PerTerm precisions = PerTerm::Zero();

    Vector heights() const { return points->own * means; }
    // Each hat shares out its precision among the points under it.
    Vector weights() const {
      const auto hats = points->own.leftCols<NumberScale::kKnots>();
      const Vector totals = hats.colwise().sum().cwiseMax(kNegligibleVariance);
      return hats * precisions.head<NumberScale::kKnots>().cwiseQuotient(totals);
    }
  };

  PerPoint terms_at(const NumberScale& sampled, const NumberScale& scale) const {
    PerPoint terms = PerPoint::Zero(sampled.column.size, kTerms);
    for (Index n = 0; n < terms.rows(); ++n)
      scale.encode(sampled.column.sample[n], number_.side, [&](int term, double x) { terms(n, term) = x; });
    return terms;
  }

  // A key is of two terms, and the other side's is the one that also has a weight with the constant. The
  // weights that a new start has left behind have none.
  void take_curves(const CurveSource& source, const Points& points,
                   std::map<Key, std::vector<Curve>>& curves) {
    for (const auto& [key, belief] : std::exchange(*source.curves, {})) {
      for (int term = 0; term < kTerms; ++term) {
        const Key other = key ^ source.scale->key(number_.field, term);
        if (source.constants->count(other ^ constant_key(number_.side)) == 0) continue;
        std::vector<Curve>& alike = curves[other];
        if (alike.empty() || alike.back().source != &source) alike.push_back({&source, &points});
        alike.back().means[term] = belief.mean;
        alike.back().precisions[term] = belief.precision;
        break;
      }
    }
  }

  void redraw(Key other, const std::vector<Curve>& alike) const {
    constexpr double kRidge = 0.01;  // of the prior, which has shrunk each curve already
    Eigen::Matrix<double, kTerms, kTerms> normal = PerTerm::Constant(kRidge * prior_).asDiagonal();
    PerTerm moments = PerTerm::Zero();
    for (const Curve& curve : alike) {
      const Vector weights = curve.weights();
      const PerPoint& terms = curve.points->common;
      const PerPoint centred = terms.rowwise() - shares_of(weights).transpose() * terms;
      normal += centred.transpose() * weights.asDiagonal() * centred;
      moments += centred.transpose() * weights.cwiseProduct(curve.heights());
    }
    const PerTerm means = normal.ldlt().solve(moments);
    for (const Curve& curve : alike) {
      const Vector weights = curve.weights();
      const PerPoint& terms = curve.points->common;
      const PerTerm precisions = terms.cwiseAbs2().transpose() * weights;
      for (int term = 0; term < kTerms; ++term) {
        if (!terms.col(term).isZero(0))
          (*curve.source->curves)[number_.key(term) ^ other] = {means[term], precisions[term]};
      }
      curve.source->constants->at(other ^ constant_key(number_.side)).mean +=
          shares_of(weights).dot(curve.heights() - terms * means);
    }
  }

  static Vector shares_of(const Vector& weights) {
    return weights / std::max(weights.sum(), kNegligibleVariance);
  }

  Encoding number_;  // in the merged model
  double prior_;
};

}  // namespace glb_fast::detail
