// What a RecordBandit has learned of its records. The rest of its state is in the Model that holds this.
#pragma once

#include "glb_fast/sparse/weights.hpp"

namespace glb_fast {

struct RecordOptions {
  Categorical categorical;
  std::int64_t max_memory = std::int64_t{1} << 28;  // bytes, for all that is learned

  Status validate() const noexcept {
    GLB_FAST_TRY(check_count("max_memory", max_memory, limits::kLeastMemory, limits::kStateBytes));
    GLB_FAST_TRY(
        check_count("the number of categorical fields", Index(categorical.size()), 0, limits::kRecordValues));
    for (const std::string& name : categorical) {
      GLB_FAST_TRY(check_count("the size in bytes of a categorical field's name", Index(name.size()), 0,
                               limits::kLabelBytes));
    }
    return {};
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.count(max_memory, limits::kStateBytes);
    std::vector<std::string> names(categorical.begin(), categorical.end());
    auto count = Index(names.size());
    archive.count(count, limits::kRecordValues);
    names.resize(count);
    for (std::string& name : names) archive.text(name, limits::kLabelBytes);
    categorical.insert(names.begin(), names.end());
  }
};

namespace detail {

struct SparseModel {
  // Of valid options.
  SparseModel(const RecordOptions& options, Family family)
      : categorical(std::make_shared<const Categorical>(options.categorical)),
        max_memory(options.max_memory),
        fields(for_fields()),
        weights(max_memory - for_fields() - for_groups(), for_groups(), family) {}

  RecordOptions options() const { return {*categorical, max_memory}; }

  // Of the estimates as they stand.
  std::uint64_t fingerprint() const noexcept {
    std::uint64_t print = 0;
    for (const Weight& weight : weights.table) print += key_of(weight.key, bits_of(weight.natural_mean));
    return print;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.section("FLDS", [&] { fields.transfer(archive); });
    archive.section("GRPS", [&] { weights.groups.transfer(archive, fields.size()); });
    archive.section("WGTS", [&] { weights.transfer(archive); });
  }

  std::shared_ptr<const Categorical> categorical;
  std::int64_t max_memory;
  Fields fields;
  Weights weights;

 private:
  // A snapshot must fit the room that it had, so no share of the memory may shrink in a later release.
  Index for_fields() const noexcept { return std::min<Index>(max_memory / 8, 32 << 20); }
  Index for_groups() const noexcept { return std::min<Index>(max_memory / 16, 4 << 20); }
};

}  // namespace detail
}  // namespace glb_fast
