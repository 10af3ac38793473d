// glb_fast for C++17, on Eigen. It is header-only, or with GLB_FAST_COMPILED defined it links to libglb_fast.
//
// The per-round calls return a Status, and neither throw nor allocate. Constructors, reserve, add_arm,
// building Records, snapshots and merge throw on bad input. Const calls may overlap, each with its own
// Scratch, and Concurrent lets updates come between them.
#pragma once

#include "glb_fast/bandits/assortment.hpp"
#include "glb_fast/bandits/contextual.hpp"
#include "glb_fast/bandits/dueling.hpp"
#include "glb_fast/bandits/merge.hpp"
#include "glb_fast/bandits/multinomial.hpp"
#include "glb_fast/bandits/record.hpp"
#include "glb_fast/bandits/shared.hpp"
#include "glb_fast/snapshot/file.hpp"
#include "glb_fast/threads/concurrent.hpp"
