// The options that a RecordBandit has besides the common ones.
#pragma once

#include "glb_fast/features/records/records.hpp"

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

}  // namespace glb_fast
