// Makes every per-round call on a bandit of any kind.
#pragma once

#include <glb_fast/glb_fast.hpp>

using Random = glb_fast::detail::Random;
// The base of the dense bandits that choose one arm.
using Policy = glb_fast::detail::PolicyOn<glb_fast::DenseRanker, glb_fast::Offer>;

class Exercise {
 public:
  Exercise(glb_fast::Ranker& bandit, glb_fast::Index arms) : bandit_(bandit) {
    using namespace glb_fast;
    Layout layout;
    if (const auto* records = dynamic_cast<RecordBandit*>(&bandit)) {
      user_.emplace(records->new_records());
      items_.emplace(records->new_records());
    } else {
      layout = dynamic_cast<DenseRanker&>(bandit).layout();
    }
    features_.resize(arms, layout.dim);
    for (double& value : features_.reshaped()) value = random_.normal();
    catalogue_.emplace(features_);
    mask_.assign(arms + layout.models, 1);
    mask_[1] = 0;
    numbers_.resize(mask_.size() * (2 + layout.outcomes));
    values_ = Vector::LinSpaced(mask_.size() + 1, -1, 1);
    positions_.resize(5 + layout.outcomes);
    bandit.reserve(arms);
  }

  // Decides with the scratch, if one is given, and otherwise with the bandit's own.
  template <class... Given>
  glb_fast::Status round(Given&... scratch) {
    using namespace glb_fast;
    if (user_) return round_of_records(scratch...);
    auto& dense = dynamic_cast<DenseRanker&>(bandit_);
    const Rows arms = random_.uniform() < 0.1 ? Rows(*catalogue_) : Rows(features_);
    const Rows x = arms[Index(random_.word() % arms.count())];
    const Rows input = dense.kind() == Kind::contextual ? x : arms;
    const Index outcome = random_.uniform() < 0.5;
    const double reward = double(outcome);
    const Mask mask = mask_.data();
    double* const numbers = numbers_.data();
    Index& first = positions_[0];
    Index& second = positions_[1];
    Index* const list = &positions_[2];

    first = 3;
    GLB_FAST_TRY(note(dense.scores(scratch..., input, numbers)));
    GLB_FAST_TRY(note(dense.rank(scratch..., input, first, list, mask)));
    if (auto* policy = dynamic_cast<Policy*>(&bandit_)) {
      GLB_FAST_TRY(note(policy->select(scratch..., input, first, mask)));
      GLB_FAST_TRY(note(policy->probabilities(scratch..., input, numbers, mask)));
      GLB_FAST_TRY(note(policy->sample(scratch..., input, first, *numbers, mask)));
      const Stakes stakes{values_.data(), values_.data() + 1};
      GLB_FAST_TRY(note(policy->rank(scratch..., input, second = 2, list, mask, stakes)));
      GLB_FAST_TRY(note(policy->select(scratch..., input, second, mask, stakes)));
      if (dense.options().explore != Explore::thompson)
        GLB_FAST_TRY(note(policy->sample_slate(scratch..., input, second = 2, list, numbers, mask)));
      GLB_FAST_TRY(note(policy->sample(scratch..., input, second, *numbers, mask, stakes)));
    }
    const auto estimate = [&](auto& bandit) {
      GLB_FAST_TRY(note(bandit.predict(scratch..., input, numbers)));
      return note(bandit.interval(scratch..., input, numbers, numbers + mask_.size()));
    };
    if (auto* shared = dynamic_cast<GLBOMD*>(&bandit_)) {
      GLB_FAST_TRY(estimate(*shared));
      GLB_FAST_TRY(search_catalogue(*shared, scratch...));
      return shared->update_many(x, &reward);
    }
    if (auto* contextual = dynamic_cast<ContextualBandit*>(&bandit_)) {
      GLB_FAST_TRY(estimate(*contextual));
      GLB_FAST_TRY(note(contextual->select_many(scratch..., x, list, mask)));
      GLB_FAST_TRY(note(contextual->predict_many(scratch..., x, numbers)));
      return contextual->update(x, first, reward);
    }
    if (auto* multinomial = dynamic_cast<MultinomialBandit*>(&bandit_)) {
      GLB_FAST_TRY(note(multinomial->predict(scratch..., arms, numbers)));
      return multinomial->update(x, outcome);
    }
    if (auto* dueling = dynamic_cast<DuelingBandit*>(&bandit_)) {
      GLB_FAST_TRY(note(dueling->best(scratch..., arms, first, mask)));
      GLB_FAST_TRY(note(dueling->select(scratch..., arms, first, second, mask)));
      GLB_FAST_TRY(note(dueling->query(scratch..., arms, first, second, mask)));
      GLB_FAST_TRY(note(dueling->predict(scratch..., arms[first], arms[second], numbers)));
      return dueling->update(arms[first], arms[second], reward);
    }
    auto& assortment = dynamic_cast<AssortmentBandit&>(bandit_);
    GLB_FAST_TRY(note(assortment.select(scratch..., arms, nullptr, list, first, mask)));
    GLB_FAST_TRY(note(assortment.predict(scratch..., x, numbers)));
    GLB_FAST_TRY(note(assortment.optimistic_revenue(scratch..., x, &reward, *numbers)));
    return assortment.update(x, outcome - 1);
  }

  // A hash of every output so far.
  std::uint64_t answers() const { return answers_; }

 private:
  template <class... Given>
  glb_fast::Status search_catalogue(glb_fast::GLBOMD& bandit, Given&... given) {
    using namespace glb_fast;
    Scratch& scratch = std::get<0>(std::tie(given..., bandit.scratch()));
    const Index rows[] = {2, 0};
    const Offer all = *catalogue_;
    const Offer offers[] = {all, all.among(rows, 2), all.in_context(&features_(0, 0))};
    const auto ask = [&](Index n) { return Question<Offer>{offers[n], mask_.data()}; };
    return note(bandit.select_many(scratch, std::size(offers), ask, &positions_[2]));
  }

  template <class... Given>
  glb_fast::Status round_of_records(Given&... scratch) {
    using namespace glb_fast;
    auto& bandit = dynamic_cast<RecordBandit&>(bandit_);
    const double taste[] = {random_.normal(), random_.normal()};
    user_->clear();
    items_->clear();
    user_->integer("id", random_.word() % 1000).open("more").numbers("taste", taste, 2).close().end();
    for (Index row = 0; row < features_.rows(); ++row) {
      items_->integer("id", random_.word() % 1000).number("price", random_.exponential());
      items_->text("tags", "all").flag("tags", row % 2).end();
    }
    const Request request{*user_, *items_};
    const Stakes stakes{values_.data(), values_.data() + 1};
    double* const numbers = numbers_.data();
    Index& row = positions_[0];
    Index& count = positions_[1] = 3;
    Index* const list = &positions_[2];
    GLB_FAST_TRY(note(bandit.scores(scratch..., request, numbers)));
    GLB_FAST_TRY(note(bandit.predict(scratch..., request, numbers)));
    GLB_FAST_TRY(note(bandit.interval(scratch..., request, numbers, numbers + mask_.size())));
    GLB_FAST_TRY(note(bandit.rank(scratch..., request, count, list, mask_.data(), stakes)));
    GLB_FAST_TRY(note(bandit.sample_slate(scratch..., request, count, list, numbers, mask_.data(), stakes)));
    GLB_FAST_TRY(note(bandit.select(scratch..., request, row)));
    return bandit.update(request, row, random_.uniform() < 0.5, 1, row % 3);
  }

  glb_fast::Status note(glb_fast::Status status) {
    for (const double number : numbers_)
      answers_ = glb_fast::detail::scramble(answers_ + glb_fast::detail::bits_of(number));
    for (const auto position : positions_) answers_ = glb_fast::detail::scramble(answers_ + position);
    return status;
  }

  glb_fast::Ranker& bandit_;
  Random random_;
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> features_;
  std::optional<glb_fast::ArmSet> catalogue_;
  std::optional<glb_fast::Records> user_, items_;
  std::vector<std::uint8_t> mask_;
  std::vector<double> numbers_;
  glb_fast::Vector values_;
  std::vector<glb_fast::Index> positions_;
  std::uint64_t answers_ = 0;
};

// Calls visit(bandit, rounds worth playing) for each kind of bandit under each kind of policy.
template <class Visit>
void for_each_bandit(glb_fast::Index dim, Visit&& visit) {
  using namespace glb_fast;
  std::vector<Options> policies(6);
  policies[1].half_life = 30;
  policies[2].explore = Explore::thompson;
  policies[3].tuning = Tuning::theorem;
  policies[3].norm_bound = 0.1;
  policies[3].regularization = 1;
  policies[4].tuning = Tuning::certified;
  policies[4].norm_bound = 1;
  policies[5].family = Family::poisson;
  policies[5].epsilon = 0.1;
  for (Options& options : policies) {
    options.seed = 0;
    const int rounds = options.explore == Explore::thompson ? 2 : 60;
    visit(GLBOMD(dim, options), rounds);
    visit(ContextualBandit(dim, 5, options), rounds);
    visit(ContextualBandit(dim, 5, options, true, 6), rounds);
    // So small that its table fills.
    if (options.tuning == Tuning::practical && options.explore == Explore::ucb)
      visit(RecordBandit(options, {{"id"}, limits::kLeastMemory}), 3 * rounds);
    if (options.family != Family::logistic) continue;
    visit(DuelingBandit(dim, options), rounds);
    if (options.tuning == Tuning::certified) continue;
    visit(MultinomialBandit(dim, {0, 1, 2}, options), rounds);
    visit(AssortmentBandit(dim, 3, options), rounds);
  }
}
