#pragma once

#include <string>

namespace ck::selftest {

/// While it lives, a signal that ends the program first adds `text` to standard output: a kernel's
/// fault aborts the process on AMD GPUs, and is a crash on the emulator. After a minute, `text`
/// also goes to standard error, in case of a hang. Only one may live at a time.
class LastWords {
 public:
  explicit LastWords(std::string text);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

 private:
  std::string text_;
};

}  // namespace ck::selftest
