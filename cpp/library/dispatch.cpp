// The entry points of the compiled library. Each goes on to the build that suits this processor.
#include <cstdlib>

#include "build.hpp"

namespace glb_fast::detail {

extern "C" const Build glb_fast_build_baseline;
extern "C" const Build glb_fast_build_avx2;

std::vector<const Build*> available_builds() {
  std::vector<const Build*> builds{&glb_fast_build_baseline};
#ifdef GLB_FAST_HAS_AVX2
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) builds.push_back(&glb_fast_build_avx2);
#endif
  return builds;
}

const Build& chosen_build() {
  static const Build* const chosen = [] {
    const char* const forced = std::getenv("GLB_FAST_ISA");
    const std::vector<const Build*> builds = available_builds();
    for (const Build* build : builds) {
      if (forced && std::strcmp(forced, build->instruction_set) == 0) return build;
    }
    return builds.back();
  }();
  return *chosen;
}

std::unique_ptr<DenseInterface> make_dense_engine(const Layout& layout, const Options& options) {
  return chosen_build().make_dense_engine(layout, options);
}

std::unique_ptr<SparseInterface> make_sparse_engine(const Options& options,
                                                    const RecordOptions& record_options) {
  return chosen_build().make_sparse_engine(options, record_options);
}

void write_model(const Engine& engine, Random stream, Archive<Output>& archive) {
  chosen_build().write_model(engine, stream, archive);
}

Random read_model(Engine& engine, std::uint32_t version, Archive<Input>& archive) {
  return chosen_build().read_model(engine, version, archive);
}

}  // namespace glb_fast::detail
