// The state of a model, to and from a snapshot.
#pragma once

#include "glb_fast/common/engine.hpp"
#include "glb_fast/snapshot/archive.hpp"

namespace glb_fast::detail {

GLB_FAST_ENTRY void write_model(const Engine& engine, Random stream, Archive<Output>& archive);
// Into a newly made model. Returns its random stream.
GLB_FAST_ENTRY Random read_model(Engine& engine, std::uint32_t version, Archive<Input>& archive);

}  // namespace glb_fast::detail
