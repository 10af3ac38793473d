// The names of a contextual bandit's arms: whole numbers or text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "glb_fast/status.hpp"

namespace glb_fast {

using Label = std::variant<std::int64_t, std::string>;
using LabelView = std::variant<std::int64_t, std::string_view>;

inline LabelView view(const Label& label) noexcept {
  if (const auto* text = std::get_if<std::string>(&label)) return std::string_view(*text);
  return *std::get_if<std::int64_t>(&label);
}

// As it should appear in a message.
inline std::string quote(const Label& label) {
  const auto* text = std::get_if<std::string>(&label);
  return text ? "'" + *text + "'" : std::to_string(std::get<std::int64_t>(label));
}

class Labels {
 public:
  Labels(std::vector<Label> labels) {
    for (Label& label : labels) add(std::move(label));
  }

  // 0, 1, …, count − 1
  Labels(Index count) {
    require(check_count("the number of arms", count, 1, limits::kContextualArms));
    for (std::int64_t arm = 0; arm < count; ++arm) add(arm);
  }

  const std::vector<Label>& all() const noexcept { return labels_; }
  Index size() const noexcept { return Index(labels_.size()); }

  // The position of the arm with this label, or −1.
  Index find(LabelView label) const noexcept {
    const auto* number = std::get_if<std::int64_t>(&label);
    if (number && *number >= 0 && *number < size() && view(labels_[*number]) == label) return *number;
    const auto found = positions_.find(label);
    return found == positions_.end() ? -1 : found->second;
  }

  // It comes last.
  void add(Label label) {
    if (const auto* text = std::get_if<std::string>(&label)) {
      require(
          check_count("the size of an arm's label in bytes", Index(text->size()), 0, limits::kLabelBytes));
    }
    if (labels_.size() == labels_.capacity())
      labels_.reserve(2 * labels_.size() + 1);  // so the last line cannot throw
    if (!positions_.emplace(label, size()).second) {
      throw std::invalid_argument("arms must differ, got " + quote(label) + " twice");
    }
    labels_.push_back(std::move(label));
  }

  // Later ones move up.
  void remove(Index position) noexcept {
    positions_.erase(labels_[position]);
    labels_.erase(labels_.begin() + position);
    for (auto& entry : positions_) entry.second -= entry.second > position;
  }

 private:
  // Compares labels and their views alike, so that finding one copies no text.
  struct Order {
    using is_transparent = void;
    static LabelView key(const Label& label) noexcept { return view(label); }
    static LabelView key(const LabelView& label) noexcept { return label; }
    template <class A, class B>
    bool operator()(const A& a, const B& b) const noexcept {
      return key(a) < key(b);
    }
  };

  std::vector<Label> labels_;
  std::map<Label, Index, Order> positions_;
};

}  // namespace glb_fast
