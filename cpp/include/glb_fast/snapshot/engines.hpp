// The two calls of models.hpp.
#pragma once

#include "glb_fast/dense/engine.hpp"
#include "glb_fast/snapshot/format_1.hpp"
#include "glb_fast/snapshot/models.hpp"
#include "glb_fast/sparse/engine.hpp"

namespace glb_fast::detail {

template <class Archive>
void transfer_sections(Archive& archive, Engine& engine, Random& stream) {
  if (auto* sparse = dynamic_cast<SparseEngine*>(&engine)) {
    transfer_sections(archive, sparse->model, stream);
  } else {
    transfer_sections(archive, static_cast<DenseEngine&>(engine).model, stream);
  }
}

inline void write_model(const Engine& engine, Random stream, Archive<Output>& archive) {
  transfer_sections(archive, const_cast<Engine&>(engine), stream);  // an Output only reads
}

inline Random read_model(Engine& engine, std::uint32_t version, Archive<Input>& archive) {
  Random stream;
  auto* const dense = dynamic_cast<DenseEngine*>(&engine);
  if (version == 1) {
    archive.expect(dense != nullptr);
    read_format_1(archive, dense->model, stream);
    archive.expect(archive.room() == 0);
  } else if (version == 2 && dense) {
    read_format_2(archive, dense->model, stream);
  } else if (version == 2) {
    read_format_2(archive, static_cast<SparseEngine&>(engine).model, stream);
  } else {
    transfer_sections(archive, engine, stream);
  }
  archive.expect_end();
  if (dense) dense->model.restore_what_is_derived();
  find_columns(engine.summary());
  return stream;
}

}  // namespace glb_fast::detail
