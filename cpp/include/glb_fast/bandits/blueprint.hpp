// The arguments that a bandit of any kind is made from.
#pragma once

#include <memory>

#include "glb_fast/bandits/assortment.hpp"
#include "glb_fast/bandits/contextual.hpp"
#include "glb_fast/bandits/dueling.hpp"
#include "glb_fast/bandits/multinomial.hpp"
#include "glb_fast/bandits/record.hpp"
#include "glb_fast/bandits/shared.hpp"

namespace glb_fast::detail {

struct Blueprint {
  Blueprint() = default;
  explicit Blueprint(const Ranker& bandit) : options(bandit.options()) {
    layout.kind = bandit.kind();
    if (const auto* records = dynamic_cast<const RecordBandit*>(&bandit))
      record_options = records->record_options();
    if (const auto* dense = dynamic_cast<const DenseRanker*>(&bandit)) {
      layout = dense->layout();
      payoffs = dense->summary().payoffs;
    }
    if (const auto* labelled = dynamic_cast<const ContextualBandit*>(&bandit))
      labels = labelled->labels().all();
  }

  // A bandit that has seen no data.
  std::unique_ptr<Ranker> build() const {
    switch (layout.kind) {
      case Kind::contextual:
        return std::make_unique<ContextualBandit>(layout.dim, labels, options, layout.intercept,
                                                  layout.landmarks);
      case Kind::dueling:
        return std::make_unique<DuelingBandit>(layout.dim, options);
      case Kind::multinomial:
        return std::make_unique<MultinomialBandit>(layout.dim, payoffs, options);
      case Kind::assortment:
        return std::make_unique<AssortmentBandit>(layout.dim, layout.outcomes, options);
      case Kind::records:
        require(check(layout.dim == 0, "dim", "be 0 for a RecordBandit", double(layout.dim)));
        return std::make_unique<RecordBandit>(options, record_options);
      default:
        return std::make_unique<GLBOMD>(layout.dim, options);
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.choice(layout.kind, Kind::records);
    archive.count(layout.dim, limits::kDim);
    options.transfer(archive);
    if (layout.kind == Kind::contextual) {
      archive.choice(layout.intercept, true);
      archive.count(layout.models, limits::kContextualArms);
      labels.resize(layout.models);
      for (Label& label : labels) transfer_label(archive, label);
    }
    if (layout.kind == Kind::multinomial || layout.kind == Kind::assortment) {
      archive.count(layout.outcomes, limits::kOutcomes);
    }
    if (layout.kind == Kind::records) record_options.transfer(archive);
    if (layout.kind == Kind::multinomial) {
      payoffs.resize(layout.outcomes + 1);
      archive.numbers(payoffs.data(), layout.outcomes + 1);
    }
  }

  Layout layout;  // of which a RecordBandit has the kind alone
  Options options;
  std::vector<Label> labels;    // of a contextual bandit
  std::vector<double> payoffs;  // of a multinomial bandit
  RecordOptions record_options;

 private:
  template <class Archive>
  static void transfer_label(Archive& archive, Label& label) {
    bool is_text = std::holds_alternative<std::string>(label);
    archive.choice(is_text, true);
    if (!is_text) return archive.word(std::get<std::int64_t>(label));
    if (!std::holds_alternative<std::string>(label)) label = std::string();
    archive.text(std::get<std::string>(label), limits::kLabelBytes);
  }
};

}  // namespace glb_fast::detail
