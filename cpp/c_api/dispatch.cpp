// The exported calls. Each goes on to the build that suits this processor, which is picked as the library
// loads.
//
// calls.inc has a GLB_CALL(result, name, (parameters), (arguments)) for each call in glb_fast.h. CMake writes
// it.
#include <cstdlib>
#include <cstring>

#include "glb_fast.h"

#ifdef GLB_FAST_HAS_AVX2
static const bool kAvx2 = [] {
  const char* const forced = std::getenv("GLB_FAST_ISA");
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         !(forced && std::strcmp(forced, "baseline") == 0);
}();
#define PICK(name) (kAvx2 ? glb_fast_avx2::c::name : glb_fast_baseline::c::name)
#else
#define PICK(name) glb_fast_baseline::c::name
#endif

#define GLB_CALL(Result, name, parameters, arguments) \
  namespace glb_fast_baseline::c {                    \
  Result name parameters;                             \
  }                                                   \
  namespace glb_fast_avx2::c {                        \
  Result name parameters;                             \
  }                                                   \
  Result name parameters { return PICK(name) arguments; }
#include "calls.inc"
