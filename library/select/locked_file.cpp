#include "select/locked_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

namespace ck {
namespace {

void check(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }

  struct stat status() const {
    struct stat status{};
    check(fstat(descriptor_, &status) == 0, "cannot read it");
    if (!S_ISREG(status.st_mode)) throw std::runtime_error("it is not a regular file");
    return status;
  }

  std::string text() const {
    std::string text(status().st_size, '\0');
    transfer(read, text.data(), text.size(), "cannot read it");
    return text;
  }

  void transfer(auto call, auto* bytes, std::size_t count, const char* what) const {
    for (std::size_t done = 0; done < count;) {
      const ssize_t moved = TEMP_FAILURE_RETRY(call(descriptor_, bytes + done, count - done));
      if (moved == 0) errno = EIO;
      check(moved > 0, what);
      done += moved;
    }
  }

 private:
  int descriptor_;
};

void replace(const std::string& path, const std::string& text, mode_t mode) {
  std::string temporary = path + ".XXXXXX";
  const File file(mkostemp(temporary.data(), O_CLOEXEC));
  check(file.get() >= 0, "cannot write in its folder");
  try {
    file.transfer(write, text.data(), text.size(), "cannot write it");
    check(fchmod(file.get(), mode) == 0 && fsync(file.get()) == 0 &&
              std::rename(temporary.c_str(), path.c_str()) == 0,
          "cannot write it");
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

std::string read_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0 && errno == ENOENT) return {};
  check(file.get() >= 0, "cannot read it");
  return file.text();
}

void change_file(const std::string& path,
                 const std::function<std::string(const std::string&)>& change) {
  while (true) {
    const File file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    check(file.get() >= 0, "cannot write it");
    const struct stat locked = file.status();
    check(TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) == 0, "cannot lock it");
    // The writer that we waited for may have put another file in this one's place.
    struct stat current{};
    if (stat(path.c_str(), &current) != 0 || current.st_ino != locked.st_ino) continue;
    replace(std::filesystem::canonical(path), change(file.text()), locked.st_mode & ALLPERMS);
    return;
  }
}

}  // namespace ck
