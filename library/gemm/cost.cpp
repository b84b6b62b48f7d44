// Waves of tiles, times the work of a tile.
#include "gemm/cost.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "device.hpp"
#include "gemm/catalogue.hpp"

namespace ck::gemm {
namespace {

double microseconds(const KernelInstance& instance, std::span<const GemmProblem> gemms, int units) {
  constexpr double kLaunch = 2;
  constexpr double kProductsPerMicrosecond = 2e6;
  constexpr double kLoadsPerMicrosecond = 3e4;
  const InstanceTraits& traits = instance.traits();
  double tiles = 0;
  double depth = traits.tile_k;
  for (const GemmProblem& gemm : gemms) {
    const auto& c = gemm.c.lengths;
    tiles += (c.size() == 3 ? static_cast<double>(c[0]) : 1) *
             std::ceil(static_cast<double>(c[c.size() - 2]) / traits.tile_m) *
             std::ceil(static_cast<double>(c.back()) / traits.tile_n);
    depth = std::max(depth, static_cast<double>(gemm.a[0].lengths.back()));
  }
  const double step = traits.tile_m * traits.tile_n / kProductsPerMicrosecond +
                      (traits.tile_m + traits.tile_n) / kLoadsPerMicrosecond;
  const double slowdown = traits.general ? 16 : is_hopper(instance.spec().config) ? 1 : 2;
  return kLaunch + std::max(1.0, std::ceil(tiles / units)) * depth * step * slowdown;
}

}  // namespace

void estimate(const Problem& valid_problem, bool /*has_workspace*/, std::vector<Estimate>& out) {
  const auto* single = std::get_if<GemmProblem>(&valid_problem);
  const auto* indirect = std::get_if<IndirectGemmProblem>(&valid_problem);
  std::span<const GemmProblem> gemms(single, single == nullptr ? 0 : 1);
  if (const auto* grouped = std::get_if<GroupedGemmProblem>(&valid_problem)) {
    gemms = grouped->groups;
  }
  if (gemms.empty() && indirect == nullptr) return;

  const GemmTypes types = indirect != nullptr ? types_of(indirect->kind) : types_of(gemms[0]);
  const int units = current_device().compute_units;
  for (const KernelInstance* instance : catalogue()) {
    if (instance->spec().grouped == (single == nullptr) && instance->traits().deterministic &&
        instance->serves(types)) {
      out.push_back({instance, microseconds(*instance, gemms, units)});
    }
  }
}

}  // namespace ck::gemm
