// What a model of records has learned, by pair of fields.
#pragma once

#include <map>
#include <optional>

#include "glb_fast/sparse/scratch.hpp"

namespace glb_fast::detail {

class Shares {
 public:
  using Name = std::optional<std::string_view>;

  void add(Name context_field, Name action_field, double value) {
    sums_[{context_field, action_field}] += value;
  }

  // Largest in magnitude first.
  std::vector<Share> sorted(double divisor = 1) const {
    std::vector<Share> shares;
    for (const auto& [names, sum] : sums_) {
      shares.push_back(
          {std::optional<std::string>(names.first), std::optional<std::string>(names.second), sum / divisor});
    }
    std::stable_sort(shares.begin(), shares.end(),
                     [](const Share& a, const Share& b) { return std::abs(a.value) > std::abs(b.value); });
    return shares;
  }

 private:
  std::map<std::pair<Name, Name>, double> sums_;
};

// The terms of one action's logit. The work has room for them.
inline std::vector<Share> explain(const SparseModel& model, const Request& request, Index row,
                                  RecordWork& work) {
  const auto encode = [&](const Records& records, Index row, Side side, Terms& terms) {
    terms.encode(model.fields, records, row, side);
    std::map<Key, std::string> paths;
    for (const Value& value : records.values(row)) {
      const Field& field = records.fields()[value.field];
      paths.try_emplace(on_side(side, field.key), records.path_of(field));
    }
    std::vector<std::optional<std::string>> names(1);
    for (auto field = terms.fields.begin() + 1; field != terms.fields.end(); ++field)
      names.emplace_back(field->known != 0 ? model.fields.name(field->known) : paths.at(field->field));
    return names;
  };
  const auto context_names = encode(request.context, request.context_row, Side::context, work.context);
  const auto action_names = encode(request.actions, row, Side::action, work.action);
  const Weights& weights = model.weights;
  Shares shares;
  for (const Term& c : work.context.terms) {
    for (const Term& a : work.action.terms) {
      const Position group = weights.groups.find(work.context.fields[c.field], work.action.fields[a.field]);
      const double mean = weights.estimate(weights.table.find(c.key ^ a.key), group).mean;
      shares.add(context_names[c.field], action_names[a.field], c.value * a.value * mean);
    }
  }
  return shares.sorted();
}

// Each group's share of Σλm². A weight's λ grows with its use, so that is about the group's part in the
// logits' spread over all the traffic so far.
inline std::vector<Share> importance(const SparseModel& model) {
  const Weights& weights = model.weights;
  std::vector<double> sums(weights.groups.size() + 1);
  for (Position at = 1; at <= weights.table.size(); ++at) {
    const Position group = weights.table[at].group;
    sums[group] += weights.evidence(at).precision * square(weights.estimate(at, group).mean);
  }
  const auto name = [&](Position field) {
    return Fields::is_constant(field) ? Shares::Name() : model.fields.name(field);
  };
  Shares shares;
  double total = 0;
  for (Position at = 1; at <= weights.groups.size(); ++at) {
    if (Groups::is_built_in(at)) continue;
    shares.add(name(weights.groups[at].context), name(weights.groups[at].action), sums[at]);
    total += sums[at];
  }
  return shares.sorted(total > 0 ? total : 1);
}

}  // namespace glb_fast::detail
