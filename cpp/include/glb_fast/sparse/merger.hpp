// One model of records from several. A weight that branch i moved by dᵢ from its base's mean, while gaining
// lᵢ times the precision that it started with, moves by
//
//   Σ(1 + κlᵢ)dᵢ/(1 + κΣlᵢ)
//
// With κ = 1 that adds their evidence. But weights that come together, as an item's id and its brand do,
// explain more between them than each one's λ shows, and then each branch's explanation would be added to the
// others'. A larger κ leans towards their average.
#pragma once

#include "glb_fast/sparse/curves.hpp"
#include "glb_fast/sparse/model.hpp"

namespace glb_fast::detail {

class RecordMerger {
 public:
  // `merged` is newly made, `base` may be null, and `noise` is the pooled variance of the noise.
  RecordMerger(SparseModel& merged, const SparseModel* base, double noise)
      : merged_(merged), base_(base), noise_(noise) {}

  void run(std::vector<const SparseModel*> models) {
    if (base_) models.push_back(base_);
    for (const SparseModel* model : models) parts_.push_back(take_in(*model));
    for (Part& part : parts_) part.beliefs.resize(merged_.weights.groups.size() + 1);
    const std::vector<bool> redrawn = settle_scales();
    for (const Side side : {Side::context, Side::action}) {
      for (Position group = 1; group <= merged_.weights.groups.size(); ++group) {
        if (redrawn[field_of(group, side)]) redraw_curves(group, side);
      }
    }
    for (Position group = 1; group <= merged_.weights.groups.size(); ++group) combine(group);
  }

 private:
  // A branch, or last the base.
  struct Part {
    const SparseModel* model;
    std::vector<Beliefs> beliefs;  // by the merged model's groups
  };

  Part take_in(const SparseModel& model) {
    merged_.weights.is_whole &= model.weights.is_whole;
    std::vector<Position> fields(model.fields.size() + 1);
    for (Position at = 1; at <= model.fields.size(); ++at)
      fields[at] = merged_.fields.take_in(model.fields, at);
    Groups& groups = merged_.weights.groups;
    std::vector<Position> destinations(model.weights.groups.size() + 1);
    for (Position at = 1; at <= model.weights.groups.size(); ++at) {
      const Group& group = model.weights.groups[at];
      const Position known = groups.size();
      destinations[at] = Groups::is_built_in(at) ? at
                                                 : groups.meet(group.key, fields[group.context],
                                                               fields[group.action], group.pairing);
      if (destinations[at] > known) groups[destinations[at]].precision = group.precision;
    }
    Part part{&model, std::vector<Beliefs>(groups.size() + 1)};
    for (Position at = 1; at <= model.weights.table.size(); ++at) {
      const Weight& weight = model.weights.table[at];
      const Position group = destinations[weight.group];
      part.beliefs[group][weight.key] = {model.weights.estimate(at, weight.group).mean,
                                         model.weights.evidence(at).precision};
    }
    return part;
  }

  const NumberScale* scale_in(const Part& part, Position field) const {
    return part.model->fields.scale(part.model->fields.find(merged_.fields.key(field)));
  }

  // Returns for each field whether its terms are other than the parts'.
  std::vector<bool> settle_scales() {
    std::vector<bool> redrawn(merged_.fields.size() + 1);
    for (Position field = 1; field <= merged_.fields.size(); ++field) {
      const NumberScale* first = nullptr;
      std::vector<const ColumnScale*> columns;
      bool differ = false;
      for (const Part& part : parts_) {
        const NumberScale* scale = scale_in(part, field);
        if (!scale) continue;
        if (!first) first = scale;
        differ = differ || !scale->has_terms_of(*first) || scale->column.lowest != first->column.lowest ||
                 scale->column.highest != first->column.highest;
        columns.push_back(&scale->column);
      }
      NumberScale* const scale = first ? merged_.fields.find_or_add_scale(field) : nullptr;
      if (!scale) continue;
      *scale = *first;
      if (!differ) continue;
      scale->column = ColumnScale::pooled(columns);
      scale->lay_knots();
      redrawn[field] = !scale->column.is_binary();
    }
    return redrawn;
  }

  Position field_of(Position group, Side side) const {
    const Group& both = merged_.weights.groups[group];
    return side == Side::context ? both.context : both.action;
  }

  void redraw_curves(Position group, Side side) {
    const Groups& groups = merged_.weights.groups;
    const Fields& fields = merged_.fields;
    const Position field = field_of(group, side);
    const Encoding number{fields.key(field), field, side, Shape::number, fields.scale(field), 0, 0};
    const Position constants = groups.find(groups[group].key ^ number.field ^ constant_key(side));
    std::vector<CurveSource> sources;
    for (Part& part : parts_)
      sources.push_back(
          {scale_in(part, field), &part.beliefs[group], &part.beliefs[std::max<Position>(constants, kBias)]});
    CurveTranslation(number, groups[group].precision).run(sources);
  }

  void combine(Position group) {
    std::vector<Key> keys;
    for (const Part& part : parts_) {
      for (const auto& entry : part.beliefs[group]) keys.push_back(entry.first);
    }
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    for (const Key key : keys) {
      if (merged_.weights.table.find(key) == 0) combine(group, key);
    }
  }

  void combine(Position group, Key key) {
    Weights& weights = merged_.weights;
    const double prior = weights.groups[group].precision;
    const auto belief_of = [&](const Part& part) {
      const auto found = part.beliefs[group].find(key);
      return found != part.beliefs[group].end() ? &found->second : nullptr;
    };
    const Belief start = base_ && belief_of(parts_.back()) ? *belief_of(parts_.back()) : Belief();
    double pull = 0;
    double total = 1;
    double inherited = start.precision;
    double precision = 0;
    for (const Part& part : parts_) {
      const Belief* const own = belief_of(part);
      if (!own) continue;
      // One that has lost most of its precision was reopened, and owes the base nothing.
      const double owed = own->precision < start.precision / 2 ? 0 : start.precision;
      const double added = std::max(0.0, own->precision - owed);
      const double gain = practical::kOverlap * added / (prior + owed);
      pull += (1 + gain) * (own->mean - start.mean);
      total += gain;
      precision += added;
      inherited = std::min(inherited, owed);
    }
    precision += inherited;
    const double mean = start.mean + pull / total;
    const Position at = weights.add(key, group, {precision, mean * (prior + precision)}, noise_);
    for (const Part& part : parts_) {
      if (at == 0 || !weights.have_own_noises()) break;
      const OwnNoise<double>& own = part.model->weights.noises[part.model->weights.table.find(key)];
      weights.noises[at].squares += own.squares;
      weights.noises[at].degrees += own.degrees;
    }
  }

  SparseModel& merged_;
  const SparseModel* base_;
  double noise_;
  std::vector<Part> parts_;
};

}  // namespace glb_fast::detail
