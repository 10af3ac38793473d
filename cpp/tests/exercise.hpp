// Makes every per-round call on a bandit of any kind.
#pragma once

#include <glb_fast/glb_fast.hpp>

class Exercise {
 public:
  Exercise(glb_fast::Ranker& bandit, glb_fast::Index arms)
      : bandit_(bandit),
        features_(arms, bandit.dim()),
        mask_(arms + bandit.models(), 1),
        numbers_(mask_.size() * (2 + bandit.layout().outcomes)),
        positions_(mask_.size() + bandit.layout().outcomes) {
    for (double& value : features_.reshaped()) value = random_.normal();
    mask_[1] = 0;
    catalogue_.emplace(features_);
    bandit.reserve(arms);
  }

  glb_fast::Status round() {
    using namespace glb_fast;
    const Rows arms = random_.uniform() < 0.1 ? Rows(*catalogue_) : Rows(features_);
    const Rows x = arms[Index(random_.word() % arms.count())];
    const Rows input = bandit_.layout().kind == Kind::contextual ? x : arms;
    const Index outcome = random_.uniform() < 0.5;
    const double reward = double(outcome);
    Index first = 3, second = 0;

    GLB_FAST_TRY(bandit_.scores(input, numbers_.data()));
    GLB_FAST_TRY(bandit_.rank(input, first, positions_.data(), mask_.data()));
    if (auto* policy = dynamic_cast<Policy*>(&bandit_)) {
      GLB_FAST_TRY(policy->select(input, first, mask_.data()));
      GLB_FAST_TRY(policy->sample(input, first, numbers_[0], mask_.data()));
    }
    const auto estimate = [&](auto& bandit) {
      GLB_FAST_TRY(bandit.predict(input, numbers_.data()));
      return bandit.interval(input, numbers_.data(), numbers_.data() + mask_.size());
    };
    if (auto* shared = dynamic_cast<GLBOMD*>(&bandit_)) {
      GLB_FAST_TRY(estimate(*shared));
      return shared->update_many(x, &reward);
    }
    if (auto* contextual = dynamic_cast<ContextualBandit*>(&bandit_)) {
      GLB_FAST_TRY(estimate(*contextual));
      return contextual->update(x, first, reward);
    }
    if (auto* multinomial = dynamic_cast<MultinomialBandit*>(&bandit_)) {
      GLB_FAST_TRY(multinomial->predict(arms, numbers_.data()));
      return multinomial->update(x, outcome);
    }
    if (auto* dueling = dynamic_cast<DuelingBandit*>(&bandit_)) {
      GLB_FAST_TRY(dueling->select(arms, first, second, mask_.data()));
      GLB_FAST_TRY(dueling->query(arms, first, second, mask_.data()));
      return dueling->update(arms[first], arms[second], reward);
    }
    auto& assortment = dynamic_cast<AssortmentBandit&>(bandit_);
    GLB_FAST_TRY(assortment.select(arms, nullptr, positions_.data(), first, mask_.data()));
    GLB_FAST_TRY(assortment.optimistic_revenue(x, &reward, numbers_[0]));
    return assortment.update(x, outcome - 1);
  }

 private:
  glb_fast::Ranker& bandit_;
  glb_fast::Random random_;
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> features_;
  std::optional<glb_fast::ArmSet> catalogue_;
  std::vector<std::uint8_t> mask_;
  std::vector<double> numbers_;
  std::vector<glb_fast::Index> positions_;
};

// Calls visit(bandit, rounds worth playing) for each kind of bandit under each kind of policy.
template <class Visit>
void for_each_bandit(glb_fast::Index dim, Visit&& visit) {
  using namespace glb_fast;
  std::vector<Options> policies(6);
  policies[1].half_life = 30;
  policies[2].explore = Explore::thompson;
  policies[3].tuning = Tuning::theorem, policies[3].norm_bound = 0.1, policies[3].regularization = 1;
  policies[4].tuning = Tuning::certified, policies[4].norm_bound = 1;
  policies[5].family = Family::poisson, policies[5].epsilon = 0.1;
  for (Options& options : policies) {
    options.seed = 0;
    const int rounds = options.explore == Explore::thompson ? 2 : 60;
    visit(GLBOMD(dim, options), rounds);
    visit(ContextualBandit(dim, 5, options), rounds);
    if (options.family != Family::logistic) continue;
    visit(DuelingBandit(dim, options), rounds);
    if (options.tuning == Tuning::certified) continue;
    visit(MultinomialBandit(dim, {0, 1, 2}, options), rounds);
    visit(AssortmentBandit(dim, 3, options), rounds);
  }
}
