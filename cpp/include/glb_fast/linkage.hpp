// The library is used from its headers alone, or with GLB_FAST_COMPILED as libglb_fast.
//
// Either way the public classes reach the models through a few entry points, marked here, and through the
// virtual calls of the engines that those make. No Eigen object passes that line, so the compiled library can
// pick its AVX2 build whatever the flags of the program.
#pragma once

#ifdef GLB_FAST_COMPILED
#define GLB_FAST_ENTRY [[gnu::visibility("default")]]
#else
#define GLB_FAST_ENTRY inline
#endif
