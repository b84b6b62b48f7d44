#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace ck::tensor_operation::device {

/// Clients name these, but nothing takes one: every kernel handles edges at run time.
enum class GemmSpecialization {
  Default,
  MPadding,
  NPadding,
  KPadding,
  MNPadding,
  MKPadding,
  NKPadding,
  MNKPadding,
  OPadding,
  MOPadding,
  NOPadding,
  KOPadding,
  MNOPadding,
  MKOPadding,
  NKOPadding,
  MNKOPadding,
};

inline std::string getGemmSpecializationString(GemmSpecialization specialization) {
  constexpr std::array kNames{"Default",    "MPadding",   "NPadding",   "KPadding",
                              "MNPadding",  "MKPadding",  "NKPadding",  "MNKPadding",
                              "OPadding",   "MOPadding",  "NOPadding",  "KOPadding",
                              "MNOPadding", "MKOPadding", "NKOPadding", "MNKOPadding"};
  return kNames.at(static_cast<std::size_t>(specialization));
}

}  // namespace ck::tensor_operation::device
