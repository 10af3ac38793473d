// The compiled library holds the models once for each instruction set.
#pragma once

#include "glb_fast/dense/interface.hpp"
#include "glb_fast/snapshot/models.hpp"
#include "glb_fast/sparse/interface.hpp"

namespace glb_fast::detail {

struct Build {
  const char* instruction_set;
  const char* (*describe_simd)();
  decltype(&detail::make_dense_engine) make_dense_engine;
  decltype(&detail::make_sparse_engine) make_sparse_engine;
  decltype(&detail::write_model) write_model;
  decltype(&detail::read_model) read_model;
};

// Those that this processor can run, the best last.
std::vector<const Build*> available_builds();
// The one that GLB_FAST_ISA names, or else the best. The first call settles it.
const Build& chosen_build();

}  // namespace glb_fast::detail
