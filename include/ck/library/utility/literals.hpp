#pragma once

#include <cstddef>

namespace ck::literals {

constexpr std::size_t operator""_uz(unsigned long long size) { return size; }

}  // namespace ck::literals
