// What a scratch remembers of a long list of actions that comes again.
//
// Most categories of a large catalogue, such as its ids, have never been played. They have no weights, so
// those of one field all have the same sum over any context, and one blank term stands for them. A term that
// has been played has a weight with the context's constant, as long as the table is whole.
#pragma once

#include "glb_fast/features/records/terms.hpp"
#include "glb_fast/sparse/model.hpp"

namespace glb_fast::detail {

// One term of an action. `source` is a category of its list, or after those a term of one of its numbers.
struct EncodedTerm {
  std::uint32_t source;
  double value;
};

class RecordMemory {
 public:
  bool is_of(const Records& actions) const noexcept { return actions.identity() == identity_; }

  // The first sight of a list costs nothing, since most come only once.
  void meet(const Records& actions) noexcept {
    identity_ = actions.identity();
    model_ = 0;
  }

  // Brings `played` and `term_of` up to date, and makes room for the terms. Throws bad_alloc.
  void follow(const SparseModel& model, const Records& actions) {
    const Table<Weight>& table = model.weights.table;
    const std::vector<Category>& categories = actions.categories();
    const Key constant = constant_key(Side::context);
    const bool starts_anew = model.identity.number() != model_ || actions.fields().size() != fields_ ||
                             model.weights.is_whole != was_whole_ ||
                             table.size() - weights_seen_ > categories.size();
    model_ = 0;  // until nothing can throw
    if (starts_anew) {
      fields_ = actions.fields().size();
      was_whole_ = model.weights.is_whole;
      weights_seen_ = table.size();
      keys_.clear();
      played.clear();
      term_of.clear();
      encoding = 0;
    }
    term_of.resize(keys_.entries().size());
    played.reserve(categories.capacity());
    for (; weights_seen_ < table.size(); ++weights_seen_) {
      const std::uint32_t* const at = keys_.find(table[weights_seen_ + 1].key);
      if (at) note_played(*at);
    }
    for (auto at = std::uint32_t(keys_.entries().size()); at < categories.size(); ++at) {
      const Key key = constant ^ on_side(Side::action, categories[at].key);
      keys_.find_or_add(key, [&] { return Keyed{key}; });
      term_of.push_back(1 + categories[at].field);
      if (!was_whole_ || table.find(key)) note_played(at);
    }
    term_of.resize(distinct_terms(actions));
    terms.reserve(actions.most_terms());
    ends.reserve(actions.count());
    model_ = model.identity.number();
  }

  // The categories that have weights. They follow the constant and a blank for each field, in a list of
  // terms.
  std::vector<std::uint32_t> played;
  std::vector<std::uint32_t> term_of;  // for each source, its place in that list

  // The actions' terms, and a fingerprint of the actions and scales that they were made from
  std::vector<EncodedTerm> terms;
  std::vector<std::size_t> ends;
  std::uint64_t encoding = 0;

  std::uint64_t last_used = 0;

 private:
  struct Keyed {
    Key key;
  };

  void note_played(std::uint32_t category) {
    term_of[category] = std::uint32_t(1 + fields_ + played.size());
    played.push_back(category);
  }

  std::uint64_t identity_ = 0;
  std::uint64_t model_ = 0;
  std::size_t fields_ = 0;
  Position weights_seen_ = 0;
  bool was_whole_ = true;
  Interned<Keyed> keys_{0};  // of each category's weight with the context's constant
};

}  // namespace glb_fast::detail
