#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "ck/instance.hpp"

namespace ck {

/// Whether the environment variable `CK_LOGGING` is set to anything but a word for "off".
inline bool logging_enabled() {
  const char* value = std::getenv("CK_LOGGING");
  if (value == nullptr) return false;
  for (const std::string_view off : {"", "0", "off", "OFF", "false", "FALSE"}) {
    if (value == off) return false;
  }
  return true;
}

inline void log_event(const Instance& instance, std::string_view event) {
  fmt::print(stderr, "ck: {}: {}\n", instance.name(), event);
}

}  // namespace ck
