// A bandit as bytes: magic, format version, total size, tagged sections, and a CRC-32 of all of those.
//
// Released snapshots must load for ever. So what a released section holds never changes: a new part gets a
// section of its own, in sections.hpp.
#pragma once

#include "glb_fast/bandits/blueprint.hpp"
#include "glb_fast/snapshot/archive.hpp"
#include "glb_fast/snapshot/models.hpp"
#ifndef GLB_FAST_COMPILED
#include "glb_fast/snapshot/engines.hpp"
#endif

namespace glb_fast {

struct SnapshotHeader {
  static constexpr std::string_view kMagic{"GLBFAST\0", 8};
  static constexpr std::uint32_t kVersion = 3;
  static constexpr std::size_t kBytes = 20;
  static constexpr std::size_t kSizeOffset = 12;
  static constexpr std::size_t kChecksumBytes = 4;

  // Judges a snapshot of this size by its first bytes alone, so that a wrong file is never read whole.
  // Returns its format version.
  static std::uint32_t check(std::string_view start, std::uint64_t size) {
    if (start.substr(0, kMagic.size()) != kMagic) throw BadSnapshot("it is not a glb_fast snapshot");
    if (size > std::uint64_t(limits::kStateBytes)) throw BadSnapshot("it is over the size limit of 4 GiB");
    if (start.size() < kBytes || size < kBytes + kChecksumBytes) throw BadSnapshot("it is cut short");
    std::uint32_t version;
    std::uint64_t stated_size;
    std::memcpy(&version, &start[kMagic.size()], sizeof version);
    std::memcpy(&stated_size, &start[kSizeOffset], sizeof stated_size);
    if (version < 1 || version > kVersion) {
      throw BadSnapshot("it has format version " + std::to_string(version) +
                        ", and this release reads 1 to " + std::to_string(kVersion) +
                        (version > kVersion ? ": a newer glb_fast wrote it" : ""));
    }
    if (size < stated_size) throw BadSnapshot("it is cut short");
    if (size > stated_size) throw BadSnapshot("it is longer than its header says");
    return version;
  }
};

namespace detail {

// The first sections.
template <class Archive>
void transfer_blueprint(Archive& archive, Blueprint& blueprint, bool may_have_landmarks) {
  archive.section("BLUE", [&] { blueprint.transfer(archive); });
  if (may_have_landmarks)
    archive.added_section("LMKS", [&] { archive.count(blueprint.layout.landmarks, limits::kLandmarks); });
}

}  // namespace detail

// Calls open(the snapshot's size), and hands the snapshot in pieces to the Sink that it returns, if any.
inline void write_stream(const Ranker& bandit, const std::function<Sink(std::uint64_t)>& open) {
  detail::Archive<detail::Output> archive;
  detail::Blueprint blueprint(bandit);
  const detail::Random stream = bandit.stream();
  std::uint32_t version = SnapshotHeader::kVersion;
  std::uint64_t size = 0;
  const auto transfer = [&] {
    archive.copy(SnapshotHeader::kMagic.data(), SnapshotHeader::kMagic.size());
    archive.word(version);
    archive.word(size);
    detail::transfer_blueprint(archive, blueprint, blueprint.layout.landmarks > 0);
    detail::write_model(bandit.engine(), stream, archive);
  };
  transfer();
  size = archive.position() + SnapshotHeader::kChecksumBytes;
  require(check_count("the snapshot's size in bytes", Index(size), 0, limits::kStateBytes));
  if (Sink sink = open(size)) {
    archive.start(std::move(sink));
    transfer();
    archive.finish();
  }
}

namespace detail {

inline std::unique_ptr<Ranker> read_bandit(Archive<Input>& archive, std::uint32_t version) {
  Blueprint blueprint;
  if (version == 1) {
    blueprint.transfer(archive);
  } else {
    transfer_blueprint(archive, blueprint, true);
  }
  // A small file must not make us allocate a large learner: each ellipsoid stores half a square of doubles.
  const Layout& layout = blueprint.layout;
  const Index size = layout.coefficients();
  archive.expect(layout.kind == Kind::records
                     ? size == 0
                     : layout.validate().ok() && 4 * layout.models * size * size <= archive.room());
  std::unique_ptr<Ranker> bandit;
  try {
    bandit = blueprint.build();
  } catch (const std::invalid_argument& error) {
    throw BadSnapshot(error.what());
  }
  bandit->resume(read_model(bandit->engine(), version, archive));
  try {
    write_stream(*bandit, [](std::uint64_t) { return Sink(); });  // whatever loads must save
  } catch (const std::runtime_error&) {
    archive.expect(false);
  }
  return bandit;
}

}  // namespace detail

// Throws BadSnapshot, or Refusal if the snapshot holds a bandit of another class than the one asked for.
template <class Bandit = Ranker>
std::unique_ptr<Bandit> read_stream(const Source& source, std::uint64_t size) {
  std::string header(SnapshotHeader::kBytes, '\0');
  header.resize(source(header.data(), header.size()));
  const std::uint32_t version = SnapshotHeader::check(header, size);
  detail::Archive<detail::Input> archive(source, size - header.size() - SnapshotHeader::kChecksumBytes,
                                         checksum(header));
  std::unique_ptr<Ranker> bandit;
  try {
    bandit = detail::read_bandit(archive, version);
  } catch (const BadSnapshot&) {
    archive.verify_checksum();  // damage is the likelier cause, and the better message
    throw;
  }
  archive.verify_checksum();
  require(check(dynamic_cast<Bandit*>(bandit.get()), "the snapshot", "hold a bandit of the class asked for"));
  return std::unique_ptr<Bandit>(static_cast<Bandit*>(bandit.release()));
}

inline std::string to_bytes(const Ranker& bandit) {
  std::string bytes;
  write_stream(bandit, [&](std::uint64_t size) {
    bytes.reserve(size);
    return [&](std::string_view piece) { bytes += piece; };
  });
  return bytes;
}

template <class Bandit = Ranker>
std::unique_ptr<Bandit> from_bytes(std::string_view bytes) {
  const auto source = [&](char* to, std::size_t size) {
    size = bytes.copy(to, size);
    bytes.remove_prefix(size);
    return size;
  };
  return read_stream<Bandit>(source, bytes.size());
}

}  // namespace glb_fast
