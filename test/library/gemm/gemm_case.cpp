#include "library/gemm/gemm_case.hpp"

#include <fmt/core.h>

namespace ck::test {

std::vector<GemmKind> sample_kinds(MatrixLayout b_layout) {
  constexpr auto kF16 = DataType::f16;
  std::vector<GemmKind> kinds{all_kinds().at(0)};
  if (const GemmKind f16{kF16, kF16, kF16}; kinds[0].c != kF16 && !gemm_instances(f16).empty()) {
    kinds.push_back(f16);
  }
  for (GemmKind& kind : kinds) {
    kind.a_layout = MatrixLayout::row_major;
    kind.b_layout = b_layout;
  }
  return kinds;
}

std::string describe(const GemmKind& kind) {
  const auto letter = [](MatrixLayout layout) {
    return layout == MatrixLayout::row_major ? 't' : 'n';
  };
  return fmt::format("{} x {} to {}, {}{}{}", name_of(kind.a), name_of(kind.b), name_of(kind.c),
                     letter(kind.a_layout), letter(kind.b_layout),
                     kind.b_packing == Packing::preshuffled ? ", preshuffled" : "");
}

}  // namespace ck::test
