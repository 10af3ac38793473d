// The weights of one pair of fields are a group, with a prior variance τ that is learned (MacKay 1992):
//
//   τ = (Σm² + τ₀)/(Σλv + 1)
//
// That makes it safe to cross everything: a useless pair of fields shrinks to nothing, and a useful one opens
// up. Variances are in units of the noise's.
#pragma once

#include "glb_fast/features/records/fields.hpp"
#include "glb_fast/numerics/family.hpp"

namespace glb_fast::detail {

// What a group's weights are of. These are also the positions of the built-in groups: the last four take
// the pairs of fields for which there is no room, and stand for those not yet met.
enum Pairing : std::uint8_t { kBias = 1, kSlots, kActionAlone, kActionNumber, kContextAlone, kCross };

struct Group {
  Key key;
  Position next;
  Position context, action;  // its fields
  Pairing pairing;
  double precision;            // 1/τ
  double squares, determined;  // Σm² and Σλv so far in this sweep
};

class Groups {
 public:
  static constexpr Index kMost = 65535;  // a weight names its group in two bytes

  Groups(Index bytes, Family family)
      : table_(std::min(kMost, bytes / Table<Group>::kBytesEach)), family_(family) {
    for (const Pairing pairing : {kBias, kSlots, kActionAlone, kActionNumber, kContextAlone, kCross})
      table_.add({key_of(0, pairing), 0, 0, 0, pairing, 1 / first_variance(pairing), 0, 0});
  }

  Position size() const noexcept { return table_.size(); }
  const Group& operator[](Position at) const noexcept { return table_[at]; }
  Group& operator[](Position at) noexcept { return table_[at]; }
  static bool is_built_in(Position at) noexcept { return at <= kCross; }

  Position find(Key key) const noexcept { return table_.find(key); }
  Position find(const Encoding& context, const Encoding& action) const noexcept {
    const Position at = table_.find(context.field ^ action.field);
    return at ? at : Position(pairing_of(context, action));
  }

  // The same, but adds the group if it is new and there is room.
  Position meet(const Encoding& context, const Encoding& action) noexcept {
    return meet(context.field ^ action.field, context.known, action.known, pairing_of(context, action));
  }
  Position meet(Key key, Position context, Position action, Pairing pairing) noexcept {
    if (const Position at = table_.find(key)) return at;
    if (pairing == kBias || context == 0 || action == 0 || table_.is_full()) return pairing;
    return table_.add({key, 0, context, action, pairing, 1 / first_variance(pairing), 0, 0});
  }

  // At the end of a sweep over the weights.
  void revise(Position at, double noise) noexcept {
    // All the group's means move with τ, and the other weights need time to follow.
    constexpr double kLargestChange = 2;
    Group& group = table_[at];
    const double squares = std::exchange(group.squares, 0) / noise;
    const double determined = std::exchange(group.determined, 0);
    if (group.pairing == kBias || group.pairing == kSlots) return;
    const double precision = (determined + 1) / (squares + first_variance(group.pairing));
    group.precision = std::max({std::min(precision, kLargestChange * group.precision),
                                group.precision / kLargestChange, 1 / first_variance(kBias)});
  }

  template <class Archive>
  void transfer(Archive& archive, Position fields) {
    table_.transfer(archive, kCross, [&](Group& group) {
      archive.count(group.context, fields);
      archive.count(group.action, fields);
      archive.choice(group.pairing, kCross);
      archive.positives(&group.precision, 1);
      archive.non_negative(group.squares);
      archive.non_negative(group.determined);
    });
  }

 private:
  static Pairing pairing_of(const Encoding& context, const Encoding& action) noexcept {
    if (Fields::is_constant(action.known)) return Fields::is_constant(context.known) ? kBias : kContextAlone;
    if (!Fields::is_constant(context.known)) return kCross;
    return action.shape == Shape::number ? kActionNumber : kActionAlone;
  }

  // τ₀. Most of a reward is its level, then the action, and only then who sees it.
  double first_variance(Pairing pairing) const noexcept {
    switch (pairing) {
      case kBias:  // real rewards may lie any number of deviations from 0
        return family_ == Family::gaussian ? 1e10 : 16;
      case kSlots:
        return 4;
      case kActionAlone:
        return 0.2;
      case kActionNumber:  // such as a price, which may well decide the reward, and has few weights to pay
                           // for
        return 1;
      case kContextAlone:
        return 0.05;
      default:
        return 0.1;
    }
  }

  Table<Group> table_;
  Family family_;
};

}  // namespace glb_fast::detail
