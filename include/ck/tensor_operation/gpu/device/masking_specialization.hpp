#pragma once

#include <string>

namespace ck::tensor_operation::device {

enum class MaskingSpecialization {
  MaskDisabled,
  MaskOutUpperTriangle,  ///< Row m sees the columns up to m.
};

inline std::string getMaskingSpecializationString(MaskingSpecialization masking) {
  return masking == MaskingSpecialization::MaskDisabled ? "MaskDisabled" : "MaskOutUpperTriangle";
}

}  // namespace ck::tensor_operation::device
