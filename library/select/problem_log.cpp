#include "select/problem_log.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>

#include "select/family.hpp"

namespace ck {
namespace {

struct Log {
  std::set<std::string> lines;
  bool failed = false;
};

}  // namespace

void log_problem(const Problem& valid_problem) {
  const char* path = std::getenv("CK_LOG_PROBLEMS");
  if (path == nullptr || *path == '\0') return;
  const Description description = family_of(valid_problem).describe(valid_problem);
  const std::string line = fmt::format(
      "{} {}\n", description.reproducible ? "ckProfiler" : "# ckProfiler cannot reproduce",
      description.text);

  static std::mutex mutex;
  static auto& logs = *new std::map<std::string, Log>;  // Clients' statics may outlive ours.
  const std::scoped_lock lock(mutex);
  Log& log = logs[path];
  if (log.failed || !log.lines.insert(line).second) return;
  // One appending write for each line, so that processes can share the file.
  if (!(std::ofstream(path, std::ios::app) << line << std::flush)) {
    log.failed = true;
    fmt::print(stderr, "ck: CK_LOG_PROBLEMS: cannot write {}: {}\n", path, std::strerror(errno));
  }
}

}  // namespace ck
