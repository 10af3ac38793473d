// One model of records from several. A weight that branch i moved by dᵢ from its base's mean, while gaining
// lᵢ times the precision that it started with, moves by
//
//   Σ(1 + κlᵢ)dᵢ/(1 + κΣlᵢ)
//
// With κ = 1 that adds their evidence. But weights that come together, as an item's id and its brand do,
// explain more between them than each one's λ shows, and then each branch's explanation would be added to the
// others'. A larger κ leans towards their average.
#pragma once

#include <optional>

#include "glb_fast/sparse/model.hpp"

namespace glb_fast::detail {

class RecordMerger {
 public:
  // `merged` is newly made, `base` may be null, and `noise` is the pooled variance of the noise.
  RecordMerger(SparseModel& merged, const SparseModel* base, double noise)
      : merged_(merged), base_(base), noise_(noise) {}

  void run(const std::vector<const SparseModel*>& branches) {
    for (const SparseModel* branch : branches) take_fields(*branch);  // which settles their scales
    for (const SparseModel* branch : branches) collect(*branch);
    if (base_) collect(*base_);  // for the weights that every branch has dropped
    std::stable_sort(moves_.begin(), moves_.end(),
                     [](const Move& a, const Move& b) { return a.key < b.key; });
    for (const Move *first = moves_.data(), *end = first + moves_.size(), *last; first != end; first = last) {
      last = std::find_if(first, end, [&](const Move& move) { return move.key != first->key; });
      combine({first, last});
    }
  }

 private:
  static constexpr double kOverlap =
      4;  // κ, about the fields that tell of one thing; 2 to 8 do nearly as well

  // Where a group's weights go, and what turns their keys into the merged model's.
  struct Destination {
    Position group;
    Key change;
  };

  // Of one weight, in one branch.
  struct Move {
    Key key;
    Position group;
    double start, shift, gain;  // its base's mean, d and l
    double inherited, added;    // of λ
  };

  std::vector<Position> take_fields(const SparseModel& part) {
    std::vector<Position> positions(part.fields.size() + 1);
    for (Position at = 1; at <= part.fields.size(); ++at)
      positions[at] = merged_.fields.take_in(part.fields, at);
    return positions;
  }

  // Nothing if the part scales this field so differently that its weights would mean something else.
  std::optional<Key> change_of_keys(const SparseModel& part, Position theirs, Position ours) const {
    const NumberScale* from = part.fields.scale(theirs);
    const NumberScale* to = merged_.fields.scale(ours);
    if (!from && !to) return 0;
    if (!from || !to || !from->is_like(*to)) return {};
    return from->salt(part.fields.key(theirs)) ^ to->salt(part.fields.key(theirs));
  }

  std::vector<std::optional<Destination>> take_groups(const SparseModel& part) {
    const std::vector<Position> fields = take_fields(part);
    Groups& groups = merged_.weights.groups;
    std::vector<std::optional<Destination>> destinations(part.weights.groups.size() + 1);
    for (Position at = 1; at <= part.weights.groups.size(); ++at) {
      const Group& group = part.weights.groups[at];
      if (Groups::is_built_in(at)) {
        destinations[at] = {at, 0};
        continue;
      }
      const Position known = groups.size();
      const Position ours =
          groups.meet(group.key, fields[group.context], fields[group.action], group.pairing);
      if (ours > known) groups[ours].precision = group.precision;
      const auto context = change_of_keys(part, group.context, fields[group.context]);
      const auto action = change_of_keys(part, group.action, fields[group.action]);
      if (context && action) destinations[at] = {ours, *context ^ *action};
    }
    return destinations;
  }

  void collect(const SparseModel& part) {
    const auto destinations = take_groups(part);
    for (const Weight& weight : part.weights.table) {
      const std::optional<Destination>& to = destinations[weight.group];
      if (!to) continue;
      const double prior = part.weights.groups[weight.group].precision;
      const Evidence own = part.weights.fading.read(weight);
      const Evidence inherited =
          base_ ? base_->weights.evidence(base_->weights.table.find(weight.key)) : Evidence{};
      const double start = estimate(inherited, prior).mean;
      const double added = std::max(0.0, own.precision - inherited.precision);
      moves_.push_back({weight.key ^ to->change, to->group, start, estimate(own, prior).mean - start,
                        added / (prior + inherited.precision), inherited.precision, added});
    }
  }

  void combine(Span<Move> moves) {
    const Move& first = *moves.begin();
    double pull = 0;
    double total = 1;
    double precision = first.inherited;
    for (const Move& move : moves) {
      pull += (1 + kOverlap * move.gain) * move.shift;
      total += kOverlap * move.gain;
      precision += move.added;
    }
    Weights& weights = merged_.weights;
    const double mean = first.start + pull / total;
    const double prior = weights.groups[first.group].precision;
    weights.add(first.key, first.group, {precision, mean * (prior + precision)}, noise_);
  }

  SparseModel& merged_;
  const SparseModel* base_;
  double noise_;
  std::vector<Move> moves_;
};

}  // namespace glb_fast::detail
