#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string_view>

#include "ck/instance.hpp"
#include "ck/utility/env.hpp"

namespace ck {

inline bool logging_enabled() { return EnvIsEnabled(CK_ENV(CK_LOGGING)); }

inline void log_event(const Instance& instance, std::string_view event) {
  fmt::print(stderr, "ck: {}: {}\n", instance.name(), event);
}

}  // namespace ck
