// Switches in the environment: `ck::EnvIsEnabled(CK_ENV(CK_LOGGING))`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#define CK_ENV(name) #name

namespace ck {

/// Whether the variable is set to anything but a word for "off".
inline bool EnvIsEnabled(const char* name) {
  const char* value = std::getenv(name);
  constexpr std::array<std::string_view, 6> kOff{"", "0", "off", "OFF", "false", "FALSE"};
  return value != nullptr && std::find(kOff.begin(), kOff.end(), value) == kOff.end();
}

}  // namespace ck
