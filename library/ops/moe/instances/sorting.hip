#include "ck_tile/core/kernel.hpp"
#include "ck_tile/ops/moe/routing.hpp"
#include "ck_tile/ops/moe/sorting.hpp"
#include "ops/built.hpp"
#include "ops/moe/kernels.hpp"

namespace ck::moe {
namespace {

template <class Kernel>
void add(Kernels& kernels, const char* name) {
  if constexpr (kBuildsMoeSorting) kernels.push_back({name, ck_tile::kernel_image<Kernel>()});
}

}  // namespace

void add_sorting_kernels(Kernels& kernels) {
  add<ck_tile::MoeSorting>(kernels, "moe_sorting");
  add<ck_tile::RouteTokens>(kernels, "moe_routing");
}

}  // namespace ck::moe
