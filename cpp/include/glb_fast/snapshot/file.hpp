// Snapshots on a POSIX file system. Failures of the system throw std::system_error.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "glb_fast/snapshot/format.hpp"

namespace glb_fast {
namespace detail::posix {

inline void check(bool succeeded, const std::string& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

inline constexpr int kForReading = O_RDONLY | O_NONBLOCK;  // so that opening a pipe cannot hang

class File {
 public:
  File(std::string path, int flags)
      : path_(std::move(path)), handle_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    check(handle_ >= 0, path_);
  }
  File(const File&) = delete;
  ~File() { ::close(handle_); }

  std::uint64_t size() const {
    struct stat status;
    check(::fstat(handle_, &status) == 0, path_);
    return std::uint64_t(status.st_size);
  }

  // The next `size` bytes, or as many as there are.
  std::size_t read(char* to, std::size_t size) {
    const std::size_t start = offset_;
    for (ssize_t count = -1; count != 0 && offset_ - start < size;) {
      count = ::pread(handle_, to + (offset_ - start), size - (offset_ - start), off_t(offset_));
      check(count >= 0 || errno == EINTR, path_);
      if (count > 0) offset_ += count;
    }
    return offset_ - start;
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = ::write(handle_, bytes.data(), bytes.size());
      check(count >= 0 || errno == EINTR, path_);
      if (count > 0) bytes.remove_prefix(count);
    }
  }

  void flush() const {
#ifdef F_FULLFSYNC  // macOS, whose fsync stops at the drive's cache. Not every file system has this.
    if (::fcntl(handle_, F_FULLFSYNC) == 0) return;
#endif
    check(::fsync(handle_) == 0, path_);
  }

  // Only root may give a file away, but a member of its group may still keep that.
  void take_owner_and_mode_of(const std::string& other) const {
    struct stat status;
    if (::stat(other.c_str(), &status) != 0) return;
    for (const uid_t owner : {status.st_uid, uid_t(-1)}) {
      if (::fchown(handle_, owner, status.st_gid) == 0) break;
    }
    check(::fchmod(handle_, status.st_mode & 0777) == 0, path_);
  }

 private:
  std::string path_;
  int handle_;
  std::size_t offset_ = 0;
};

// Where open() would write: the end of any symbolic links, whether or not a file is there yet.
inline std::filesystem::path final_target(const std::string& path) {
  constexpr int kMostLinks = 40;  // as Linux has it
  std::filesystem::path target = std::filesystem::absolute(path);
  for (int links = 0; std::filesystem::is_symlink(target); ++links) {
    if (links == kMostLinks) throw std::system_error(ELOOP, std::generic_category(), path);
    target = target.parent_path() / std::filesystem::read_symlink(target);
  }
  return target;
}

// Whether it is an SQLite database, as a server's journal is, or the log or the index that one keeps beside
// it.
inline bool belongs_to_a_database(std::string path) {
  const auto is_database = [&] {
    constexpr char kMagic[] = "SQLite format 3";
    char start[sizeof kMagic] = {};
    std::ifstream(path, std::ios::binary).read(start, sizeof start);
    return std::memcmp(start, kMagic, sizeof kMagic) == 0;
  };
  if (is_database()) return true;
  const std::size_t stem = std::min(path.rfind('-'), path.size());
  if (path.substr(stem) != "-wal" && path.substr(stem) != "-shm") return false;
  path.resize(stem);
  return std::filesystem::is_regular_file(path) && is_database();
}

// Calls write(sink) on a file beside the target, flushes, and renames: whenever the process or the power
// fails, the path holds the whole old file or the whole new one.
inline void replace(const std::string& path, const std::function<void(const Sink&)>& write) {
  const std::filesystem::path target = final_target(path);
  require(glb_fast::check(!std::filesystem::is_other(target), "path",
                          "be a regular file, not a device or a pipe"));
  require(glb_fast::check(!belongs_to_a_database(target), "path",
                          "not be a journal or another SQLite database, which a snapshot would destroy"));
  const File folder(target.parent_path(), O_RDONLY | O_DIRECTORY);
  const std::string draft =
      target.parent_path() / (".glb_fast." + std::to_string(std::random_device()()) + ".tmp");
  const File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    file.take_owner_and_mode_of(target);
    write([&](std::string_view bytes) { file.write(bytes); });
    file.flush();
    check(::rename(draft.c_str(), target.c_str()) == 0, path);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  folder.flush();
}

}  // namespace detail::posix

// Atomic and flushed. A symbolic link is followed. get() gives a pointer to the bandit, which is let go of
// before the wait for the disk.
template <class Get>
void save_from(Get&& get, const std::string& path) {
  detail::posix::replace(
      path, [&](const Sink& sink) { write_stream(*get(), [&](std::uint64_t) { return sink; }); });
}

inline void save(const Ranker& bandit, const std::string& path) {
  save_from([&] { return &bandit; }, path);
}

template <class Bandit = Ranker>
std::unique_ptr<Bandit> load(const std::string& path) {
  detail::posix::File file(path, detail::posix::kForReading);
  return read_stream<Bandit>([&](char* to, std::size_t size) { return file.read(to, size); }, file.size());
}

}  // namespace glb_fast
