// How a kernel runs a valid convolution or contraction.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "conv/lowering.hpp"
#include "sweep/plan.hpp"

namespace ck::conv {

std::string name_of(const sweep::Kernel& kernel);
sweep::Plan plan(const Problem& problem, const sweep::Kernel& kernel, bool has_workspace);

// The kernel takes the operands' types.
sweep::Plan plan_repacked(const Problem& problem, const sweep::Kernel& kernel);
sweep::Plan plan_in_place(Lowered lowered, const sweep::Kernel& kernel, bool has_workspace);
sweep::Plan plan_portable(Lowered lowered, const sweep::Kernel& kernel, bool has_workspace);
sweep::Plan plan_on_hopper(const Lowered& lowered, const sweep::Kernel& kernel);

sweep::Plan plan_as_gemm(const Lowered& lowered, bool has_workspace);

/// A plan's `enqueue`. Each launch has the whole workspace.
template <class Launch>
auto in_turn(std::vector<Launch> launches) {
  return [launches = std::move(launches)](hipStream_t stream, char* workspace) {
    for (const Launch& launch : launches) launch.enqueue(stream, workspace);
  };
}

}  // namespace ck::conv
