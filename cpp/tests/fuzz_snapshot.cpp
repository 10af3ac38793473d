// libFuzzer target for the snapshot reader. Whatever it accepts, of either format, must be safe to use, and
// must be written as a snapshot that reads and writes back the same.
#include "check.h"
#include "exercise.hpp"

using namespace glb_fast;

// If the last argument is a corpus, adds a snapshot in today's format of each kind of bandit and policy.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::string corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int count = 0;
  for_each_bandit(2, [&](Ranker&& bandit, int rounds) {
    Exercise exercise(bandit, 20);
    for (int round = 0; round < rounds; ++round) CHECK(exercise.round().ok());
    save(bandit, corpus + "/current-" + std::to_string(count++) + ".glb");
  });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(reinterpret_cast<const char*>(data), size);
  // Mend the size and the checksum, or nearly every mutation would stop at them.
  if (size > SnapshotHeader::kBytes + SnapshotHeader::kChecksumBytes) {
    const std::uint64_t stated_size = size;
    std::memcpy(&bytes[SnapshotHeader::kSizeOffset], &stated_size, sizeof stated_size);
    const std::uint32_t crc = checksum(std::string_view(bytes).substr(0, size - sizeof crc));
    std::memcpy(&bytes[size - sizeof crc], &crc, sizeof crc);
  }
  std::unique_ptr<Ranker> bandit;
  try {
    bandit = from_bytes(bytes);
  } catch (const BadSnapshot&) {
    return 0;
  }
  const std::string rewritten = to_bytes(*bandit);
  CHECK(to_bytes(*from_bytes(rewritten)) == rewritten);
  if (bandit->options().explore == Explore::thompson && bytes.back() != 0) return 0;  // slow, so seldom
  Exercise exercise(*bandit, 20);
  for (int round = 0; round < 2; ++round) (void)exercise.round();
  return 0;
}
