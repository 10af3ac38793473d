// Finds the contenders of a large catalogue, and reads few of its arms.
//
// A group of arms is ruled out by what the memory has of it, an arm by its bytes, and what is left goes to
// the batch scorer. At each stage the most promising go first, and set the threshold for the rest.
#pragma once

#include "glb_fast/dense/byte_screen.hpp"

namespace glb_fast::detail {

// A group or an arm, with a bound on its standing.
struct Prospect {
  double reach;
  Index at;
};

// The buffers and caches of searches, which a scratch holds.
class SearchSpace {
 public:
  explicit SearchSpace(Index dim) : screen(dim), memories_(kCatalogues, CatalogueMemory(dim)) {}

  void reserve(Index arms) {
    const Index groups = CatalogueMemory::groups_of(arms);
    prospects.reset(new Prospect[arms + 1]);
    leading_groups.reserve(groups);
    group_reaches.resize(groups);
    for (CatalogueMemory& memory : memories_) memory.reserve(arms);
  }

  void discard_memories() noexcept {
    for (CatalogueMemory& memory : memories_) memory.discard();
  }

  // A new catalogue takes the place of the one that has gone unused for longest.
  CatalogueMemory& memory_of(const Catalogue& catalogue, const Metric& metric) noexcept {
    const auto claim = [&](const CatalogueMemory& a) { return std::pair(!a.is_of(catalogue), a.last_used); };
    CatalogueMemory& memory =
        *std::min_element(memories_.begin(), memories_.end(),
                          [&](const auto& a, const auto& b) { return claim(a) < claim(b); });
    memory.last_used = ++calls_;
    memory.open(catalogue, metric);
    return memory;
  }

  ByteScreen screen;
  std::unique_ptr<Prospect[]> prospects;  // arms
  std::vector<Prospect> leading_groups;
  std::vector<double> group_reaches;
  Index groups_unpaid = 0;     // read since a group's widths were last computed
  std::int64_t arms_read = 0;  // in bytes, over all calls

 private:
  static constexpr int kCatalogues = 8;

  std::vector<CatalogueMemory> memories_;
  std::uint64_t calls_ = 0;
};

class CatalogueSearch {
 public:
  // Fewer arms are read in full as quickly.
  static constexpr Index kFewestArms = 512;

  static bool suits(const Offer& offer, const Contest& contest) noexcept {
    constexpr Index kArmsPerPlace = 8;
    return offer.catalogue() && offer.count() >= kFewestArms &&
           contest.places < offer.count() / kArmsPerPlace;
  }

  // After the space's screen is prepared. `memory` may be null.
  CatalogueSearch(const ScoreRule& rule, const Allowed& allowed, SearchSpace& space, CatalogueMemory* memory,
                  BatchScorer& batch, Contenders& contenders) noexcept
      : rule_(rule),
        allowed_(allowed),
        space_(space),
        screen_(space.screen),
        memory_(memory),
        batch_(batch),
        contenders_(contenders) {}

  void run() noexcept {
    if (list_if_few()) {
      search_listed_arms();
    } else {
      search_groups();
    }
  }

 private:
  static constexpr Index kGroup = ByteScreen::kGroup;
  static constexpr Index kSpare = 3;  // beside the places, as the best bounds may not be of the best scores

  // Makes prospects of the allowed arms, unless a search by groups would read fewer.
  bool list_if_few() noexcept {
    constexpr Index kSparse = 16;
    if (!allowed_.candidates && !allowed_.mask) return false;
    const Index most = allowed_.candidates ? allowed_.arms : allowed_.arms / kSparse;
    Prospect* const prospects = space_.prospects.get();
    Index listed = 0;
    const bool are_many = allowed_.find([&](Index arm) {
      prospects[listed++].at = arm;
      return listed > most;
    });
    size_ = are_many ? 0 : listed;
    return !are_many;
  }

  void search_listed_arms() noexcept {
    Prospect* const prospects = space_.prospects.get();
    ByteScreen::Bounds bounds;
    for (Index first = 0; first < size_; first += kGroup) {
      const Index count = std::min(kGroup, size_ - first);
      for (Index n = first + kGroup; n < std::min(first + 2 * kGroup, size_); ++n)
        screen_.prefetch(prospects[n].at, memory_);
      ByteScreen::Scattered arms;
      for (Index n = 0; n < kGroup; ++n) arms.arms[n] = prospects[first + std::min(n, count - 1)].at;
      screen_.look(arms, memory_, bounds);
      for (Index n = 0; n < count; ++n)
        prospects[first + n].reach = contenders_.reach(arms[n], screen_.offset() + bounds.scores[n]);
    }
    space_.arms_read += size_;
    score_prospects();
  }

  void search_groups() noexcept {
    const Index groups = CatalogueMemory::groups_of(allowed_.arms);
    double* const reaches = space_.group_reaches.data();
    ByteScreen::Bounds bounds;
    if (memory_ && memory_->follow(rule_, contenders_.contest().most * rule_.radius, screen_.sentinels())) {
      memory_->bound_scores(reaches);
    } else {
      for (Index group = 0; group < groups; ++group)
        reaches[group] = look(group, ByteScreen::Widths::at_a_glance, bounds);
    }
    for (Index group = 0; contenders_.is_staked() && group < groups; ++group)
      reaches[group] = contenders_.worth().most_among(group * kGroup, size_of(group), reaches[group]);

    find_leading_groups(groups);
    for (const Prospect& group : space_.leading_groups) {
      list_prospects(group.at);
      reaches[group.at] = -HUGE_VAL;
    }
    score_prospects();
    const double threshold = contenders_.threshold();
    const auto next_from = [&](Index group) {
      return std::find_if(reaches + group, reaches + groups,
                          [&](double reach) { return !(reach < threshold); }) -
             reaches;
    };
    for (Index group = next_from(0), next; group < groups; group = next) {
      next = next_from(group + 1);
      if (next < groups) screen_.prefetch_group(next * kGroup, memory_);
      list_prospects(group);
    }
    score_prospects();
  }

  Index size_of(Index group) const noexcept { return std::min(kGroup, allowed_.arms - group * kGroup); }

  static bool is_higher(const Prospect& a, const Prospect& b) noexcept { return a.reach > b.reach; }

  void find_leading_groups(Index groups) noexcept {
    const double* const reaches = space_.group_reaches.data();
    std::vector<Prospect>& heap = space_.leading_groups;  // with the lowest first
    heap.clear();
    Index group = 0;
    for (; group < std::min(groups, contenders_.contest().places + kSpare); ++group)
      heap.push_back({reaches[group], group});
    std::make_heap(heap.begin(), heap.end(), is_higher);
    for (double lowest = heap[0].reach; group < groups; ++group) {
      if (!(reaches[group] > lowest)) continue;
      std::pop_heap(heap.begin(), heap.end(), is_higher);
      heap.back() = {reaches[group], group};
      std::push_heap(heap.begin(), heap.end(), is_higher);
      lowest = heap[0].reach;
    }
  }

  // Returns a bound on all the group's scores.
  double look(Index group, ByteScreen::Widths widths, ByteScreen::Bounds& bounds) noexcept {
    if (memory_ && memory_->has_widths(group)) widths = ByteScreen::Widths::remembered;
    screen_.look(ByteScreen::Group{group * kGroup, widths}, memory_, bounds);
    space_.arms_read += kGroup;
    const double top = screen_.offset() + bounds.top;
    if (memory_) memory_->record(group, top, bounds.stretched_width);
    return top;
  }

  void list_prospects(Index group) noexcept {
    if (memory_) refresh_if_due(group);
    ByteScreen::Bounds bounds;
    const double top = look(group, ByteScreen::Widths::summed, bounds);
    const double threshold = contenders_.threshold();
    const Index first = group * kGroup;
    const double needed = contenders_.is_staked()
                              ? contenders_.worth().least_score(first, size_of(group), threshold)
                              : threshold;
    if (top < needed) return;
    std::uint32_t hopeful = screen_.arms_reaching(bounds, needed) & ~0u >> (kGroup - size_of(group));
    for (; hopeful != 0; hopeful &= hopeful - 1) {
      const int n = __builtin_ctz(hopeful);
      const double reach = contenders_.reach(first + n, screen_.offset() + bounds.scores[n]);
      if (!(reach < threshold) && allowed_.passes(first + n)) space_.prospects[size_++] = {reach, first + n};
    }
  }

  // Loose widths keep a group near the threshold, and so have it read again and again. Computing them anew
  // takes about as long as reading it d/4 times, and gets up to as much time as the reading.
  void refresh_if_due(Index group) noexcept {
    if (4 * ++space_.groups_unpaid < rule_.metric.dim() || !memory_->is_stale(group, rule_.metric)) return;
    space_.groups_unpaid = 0;
    batch_.refresh(group * kGroup, size_of(group));
    memory_->note_refresh(group, rule_.metric);
  }

  // The best few first. If a mask or stale bounds make those poor, then eight times as many, and so on.
  void score_prospects() noexcept {
    Prospect* first = space_.prospects.get();
    Prospect* last = first + std::exchange(size_, 0);
    for (Index count = contenders_.contest().places + kSpare; first != last; count *= 8) {
      Prospect* const end = first + std::min<Index>(count, last - first);
      if (end - first < BatchScorer::kArms) {
        std::partial_sort(first, end, last, is_higher);
      } else {
        std::nth_element(first, end, last, is_higher);
      }
      for (; first != end; ++first) {
        if (!(first->reach < contenders_.threshold())) batch_.add(first->at);
      }
      batch_.flush();
      const double threshold = contenders_.threshold();
      last = std::remove_if(first, last, [&](const Prospect& arm) { return arm.reach < threshold; });
    }
  }

  const ScoreRule& rule_;
  const Allowed& allowed_;
  SearchSpace& space_;
  const ByteScreen& screen_;
  CatalogueMemory* memory_;
  BatchScorer& batch_;
  Contenders& contenders_;
  Index size_ = 0;  // of the prospects
};

}  // namespace glb_fast::detail
