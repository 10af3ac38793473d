// The models, for one instruction set. cmake/library.cmake makes every symbol here private but this one, so
// that no other code can end up with an AVX2 copy of a function, nor these with a stranger's Eigen.
#include "build.hpp"
#include "glb_fast/snapshot/engines.hpp"

namespace glb_fast::detail {

// A constant, since code that ran as the library loads would be AVX2 code on any processor.
extern "C" constexpr Build GLB_FAST_BUILD{GLB_FAST_INSTRUCTION_SET,
                                          Eigen::SimdInstructionSetsInUse,
                                          make_dense_engine,
                                          make_sparse_engine,
                                          write_model,
                                          read_model};

}  // namespace glb_fast::detail
