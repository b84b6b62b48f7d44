// The rows of configs.hpp, times types and layouts, where they fit and the build asks for them.
#include "ops/gemm/instances/table.hpp"

#include <algorithm>
#include <span>

#include "ck_tile/ops/gemm/hopper/layout.hpp"
#include "ops/built.hpp"
#include "ops/gemm/footprint.hpp"
#include "ops/gemm/instances/configs.hpp"
#include "platform/f8_encodings.hpp"

namespace ck::gemm {
namespace {

using ck_tile::Access;
using ck_tile::DataType;
using ck_tile::GemmConfig;
using ck_tile::GemmSpec;
using ck_tile::GemmTypes;
using enum DataType;

#if defined(CK_PLATFORM_NVIDIA)
constexpr bool kIsNvidia = true;
#else
constexpr bool kIsNvidia = false;
#endif

/// What a family of types has in a core build, beside its general instances.
enum class Core : std::uint8_t {
  nothing,
  each_layout,  ///< The core rows that even rare types have, since it has loaders of its own.
  each_path,    ///< Every core row.
};

struct Family {
  GemmTypes types;
  Usage usage;
  Core core = Core::nothing;
  bool fuses = true;
};

std::vector<Family> families() {
  using enum Core;
  std::vector<Family> list{{{f16}, Usage::main, each_path},
                           {{bf16}, Usage::main, each_layout},
                           {{f32}, Usage::main, each_layout},
                           {{f32, f32, f32, tf32}, Usage::main, each_layout},
                           {{f64}, Usage::main, each_layout},
                           {{i8}, common, each_layout},
                           {{i8, i8, i32}, Usage::main},
                           {{i8, i8, f16}, common},
                           {{i8, i8, bf16}, common},
                           {{f16, f16, f32}, unless_hopper(common, rare)},
                           {{bf16, bf16, f32}, unless_hopper(common, rare)},
                           {{f16, i8}, common},
                           {{bf16, i8}, common}};
  for (const bool fnuz : {false, true}) {
    const DataType f8 = fnuz ? f8_fnuz : f8_ocp;
    const DataType bf8 = fnuz ? bf8_fnuz : bf8_ocp;
    // An encoding that no target has is converted on the way, and so is never fast.
    const bool native = is_built_f8(f8);
    const Usage usage = native ? common : rare;
    const Core core = native ? each_layout : nothing;
    // Each fused kernel takes seconds to compile, so only the usual roles have them.
    list.insert(list.end(), {{.types = {f8}, .usage = usage, .fuses = false},
                             {{f8, f8, bf16}, native ? Usage::main : rare, core, native},
                             {.types = {f8, f8, f16}, .usage = usage, .fuses = native},
                             {.types = {bf8}, .usage = rare, .fuses = false},
                             {.types = {bf8, bf8, bf16}, .usage = usage, .fuses = false},
                             {{f16, f8}, usage, core, native},
                             {.types = {f8, f16, f16}, .usage = usage, .fuses = false},
                             {.types = {f16, f16, f16, f8}, .usage = rare, .fuses = false}});
  }
  std::erase_if(list, [](const Family& family) {
    return !is_built(family.types.a) || !is_built(family.types.b) ||
           !is_built(family.types.compute);
  });
  return list;
}

bool has_fused_kernels(const Family& family) {
  return kTier == minimal ? family.core == Core::each_path : family.fuses;
}

/// Bytes take more registers on their way: up to one each, when gathered, transposed or converted.
bool has_bytes(GemmTypes types) {
  return size_of(types.a) == 1 || size_of(types.b) == 1 || is_float8(types.compute);
}

bool fits_portable(const GemmSpec& spec) {
  const Footprint taken = footprint(spec);
  const int room_beside_bytes = spec.b == Access::preshuffled ? 128 : 256;
  return taken.shared_bytes <= kSharedLimit &&
         taken.sum_bytes <= (has_bytes(spec.types) ? room_beside_bytes : 512) &&
         (spec.config.instruction == 16 || kHasLargeInstructions);
}

bool fits(const GemmSpec& spec) {
  if (is_direct(spec.config)) return true;
  return is_hopper(spec.config) ? fits_hopper(spec) : fits_portable(spec);
}

/// Whether the accumulators and the output are floats that the common epilogue takes.
bool has_float_results(GemmTypes types) {
  return accumulator_of(types.compute) == f32 && size_of(types.c) > 1;
}

/// The kernels of one form, for one family of types.
class FamilyTable {
 public:
  FamilyTable(const Family& family, Form form, std::vector<Blueprint>& table)
      : family_(family), form_(form), table_(table) {}

  void add_gemms() {
    add_general(false);
    if (kBuildsHopper) add_rows(sums_in_f64() ? std::span<const Row>(kHopperInF64) : kHopper);
    if (kBuildsHopper && family_.types.compute == tf32) add_rows(kHopperHeld);
    add_rows(is_wide() ? std::span<const Row>(kWide) : kNarrow);
    if (kIsNvidia && (family_.types == GemmTypes{f16} || family_.types == GemmTypes{bf16})) {
      add_rows(kAsync);
      if (!kBuildsOnlyHopper) add_rows(kMoreAsync);
    }
    if (family_.core == Core::each_path) add_rows(kWavelet);
    if (family_.usage == Usage::main && has_float_results(family_.types) &&
        !has_bytes(family_.types)) {
      add_rows(kDirect);
      if (!is_wide()) add_rows(kNarrowDirect);
    }
    if (!kBuildsOnlyHopper) add_rows(is_wide() ? std::span<const Row>(kMoreWide) : kMoreNarrow);
  }

  void add_grouped_gemms() {
    if (kTier == minimal && family_.core != Core::each_path) return;
    add_general(true);
    if (kBuildsHopper) {
      const auto in_f64 = std::span<const Row>(kHopperInF64).first(1);
      add_rows(sums_in_f64() ? in_f64 : kHopperGrouped);
      if (family_.usage == Usage::main) add_rows(sums_in_f64() ? in_f64 : kHopperIndirect, true);
    }
    add_rows(is_wide() ? std::span<const Row>(kWideGrouped) : kNarrowGrouped);
    if (!kBuildsOnlyHopper && !is_wide()) add_rows(kMoreNarrowGrouped);
  }

  void add_fused_gemms() {
    add_general(true);
    if (kBuildsHopper && !is_wide()) add_rows(kHopperFused);
    add_rows(is_wide() ? std::span<const Row>(kWideFused) : kNarrowFused);
  }

  void add_fused_grouped_gemms() {
    add_general(true);
    if (!is_wide()) add_rows(std::span(kNarrowGrouped).first(1));
  }

  void add_gated_gemms() {
    const GemmTypes types = family_.types;
    if (types.a != types.c || types.b != types.c || size_of(types.c) == 1) return;
    add_general(true);
    if (kBuildsHopper && !sums_in_f64()) add_rows(kHopperGated);
    if (!is_wide()) add_rows(kNarrowGated);
  }

 private:
  bool is_wide() const { return size_of(family_.types.a) > 2; }
  bool sums_in_f64() const { return family_.types.compute == f32 || family_.types.compute == f64; }

  void add_general(bool small) {
    GemmConfig config{.tile = {64, 64, is_wide() ? 64 : 32}};
    if (!is_wide() && !small && !has_bytes(family_.types)) config.tile = {128, 128, 32};
    // The gate's tile takes shared memory too.
    if (is_wide() && form_.gated) config.tile.m = 32;
    const bool combines = form_.fused && !form_.gated && can_combine(family_.types.compute);
    const GemmSpec spec = spec_of(config, Access::any, Access::any, combines);
    table_.push_back({spec, form_.fused ? Epilogue::interpreted : Epilogue::none, true});
  }

  bool wants(const Row& row) const {
    const bool is_for_all = is_hopper(row.config) && !form_.fused && !sums_in_f64();
    if (row.tier > kTier || (row.usage > family_.usage && !is_for_all)) return false;
    // Three warpgroups lack the registers to pack their sums into bytes.
    if (row.config.threads == 384 && family_.types.c == i8) return false;
    // Without priorities it is the same code as the row before it.
    if (kIsNvidia && row.config.pipeline == interwave && row.config.prefetch == 1) return false;
    if (kTier != core || row.tier == minimal || family_.core == Core::each_path) return true;
    return family_.core == Core::each_layout && !form_.grouped && row.tier == core &&
           row.usage == rare;
  }

  void add_rows(std::span<const Row> rows, bool indirect = false) {
    using enum Access;
    for (const Row& row : rows) {
      if (!wants(row)) continue;
      const auto add = [&](Access a, Access b) {
        GemmSpec spec = spec_of(row.config, a, b);
        spec.indirect = indirect;
        if (fits(spec)) table_.push_back({spec, epilogue_of(spec)});
      };
      if (row.layouts == Layouts::any || row.layouts == any_b) {
        add(row.layouts == any_b ? k_major : any, any);
        continue;
      }
      if (row.layouts != tt)
        add(k_major, row.layouts == Layouts::preshuffled ? preshuffled : k_major);
      if (row.layouts == row_major_a || row.layouts == tt) add(k_major, mn_major);
      // A core build has the other layouts only of the rows that stand for loaders.
      if (row.layouts != all ||
          (kTier != full && !indirect && (form_ != Form{} || row.config.reduction != linear)))
        continue;
      add(k_major, mn_major);
      add(mn_major, k_major);
      add(mn_major, mn_major);
    }
  }

  GemmSpec spec_of(GemmConfig config, Access a, Access b, bool combines = false) const {
    const GemmTypes types = family_.types;
    const bool widened = kIsNvidia && is_float8(types.compute) && !is_hopper(config);
    if (!widened) config.tile.k = config.tile.k * 2 / std::max(size_of(types.a), size_of(types.b));
    return {.types = types,
            .a = a,
            .b = b,
            .config = config,
            .grouped = form_.grouped,
            .combines = combines,
            .gated = form_.gated};
  }

  Epilogue epilogue_of(const GemmSpec& spec) const {
    const bool on_hopper = is_hopper(spec.config);
    if (form_.fused) return form_.gated && on_hopper ? Epilogue::common : Epilogue::interpreted;
    // AMD's kernel arguments have no room for an epilogue in each of a launch's groups.
    const bool has_room = !spec.grouped || (on_hopper && !spec.indirect);
    // On NVIDIA, loader threads leave the others too few registers for it.
    const bool has_registers = !kIsNvidia || spec.config.loader_threads == 0;
    return kBuildsFusedGemm && has_fused_kernels(family_) && has_float_results(spec.types) &&
                   has_room && has_registers
               ? Epilogue::common
               : Epilogue::none;
  }

  Family family_;
  Form form_;
  std::vector<Blueprint>& table_;
};

}  // namespace

std::vector<Blueprint> table() {
  std::vector<Blueprint> rows;
  for (const Family& family : families()) {
    const auto of = [&](Form form) { return FamilyTable(family, form, rows); };
    if (kBuildsGemm) of({}).add_gemms();
    if (kBuildsGroupedGemm) of({.grouped = true}).add_grouped_gemms();
    if (!kBuildsFusedGemm || !has_fused_kernels(family)) continue;
    of({.fused = true}).add_fused_gemms();
    if (kTier == minimal) continue;
    of({.grouped = true, .fused = true}).add_fused_grouped_gemms();
    of({.fused = true, .gated = true}).add_gated_gemms();
  }
  return rows;
}

std::string why_unbuildable(const GemmSpec& spec) {
  const auto& [tile, pipeline, threads, cluster, buffers, prefetch, async, loader_threads,
               instruction, reduction, swap] = spec.config;
  const auto within = [](int value, int least, int most) {
    return least <= value && value <= most;
  };
  const bool is_in_range =
      within(tile.m, 8, 1024) && within(tile.n, 8, 1024) && within(tile.k, 4, 1024) &&
      within(threads, is_hopper(spec.config) ? 128 : 64, 1024) && threads % 64 == 0 &&
      within(loader_threads, 0, 1024 - threads) && within(cluster.m, 1, 8) &&
      within(cluster.n, 1, 8 / cluster.m) && tile.m % cluster.m == 0 && tile.n % cluster.n == 0 &&
      within(buffers, 0, 16) && within(prefetch, 1, 8) && pipeline <= hopper_ping_pong &&
      reduction <= atomic;
  if (!is_in_range) return "a number in the config is out of range";
  if (is_hopper(spec.config) && (spec.grouped || reduction != linear || threads % 128 != 0 ||
                                 spec.b == Access::preshuffled)) {
    return "the Hopper pipelines take one GEMM of strided operands, whole warpgroups and the "
           "linear reduction";
  }
  if (swap && !is_hopper(spec.config)) return "only the Hopper pipelines swap";
  return fits(spec)
             ? ""
             : "the config does not fit the instructions, the registers or the shared memory";
}

}  // namespace ck::gemm
