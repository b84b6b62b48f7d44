// Valid problems without pointers, for the operations outside the GEMMs.
#pragma once

#include <cstdint>
#include <random>
#include <string_view>

#include "ck/problem.hpp"

namespace ck::selftest {

/// A third suit the packed kernels. The others have any orders of dimensions, gaps and negative
/// strides, and half of them any types.
Problem random_sweep_problem(std::string_view operation, std::mt19937& random);

/// Most suit the fast kernels. The others have any head sizes, orders of dimensions, gaps and
/// negative strides. A crowded one has more tiles of queries than a GPU runs at once.
Problem random_attention_problem(std::string_view operation, std::mt19937& random, bool is_crowded);

/// A crowded one has more tiles than a GPU has units.
Problem random_quant_problem(std::string_view operation, std::mt19937& random, bool is_crowded);

/// A large one has several tiles and pages.
Problem random_conv_problem(std::string_view operation, std::mt19937& random, bool is_large);

enum class Family : std::uint8_t { sweep, attention, quant, conv };

inline Family family_of(std::string_view operation) {
  for (const char* name :
       {"fmha_fwd", "fmha_bwd", "sageattn_fwd", "batched_gemm_gemm", "append_kv"}) {
    if (operation == name) return Family::attention;
  }
  for (const char* name : {"scaled_gemm", "pack_weights", "sparse_gemm", "compress_sparse",
                           "fused_moe", "unpack_weights", "fused_experts", "moe_routing"}) {
    if (operation == name) return Family::quant;
  }
  return operation.starts_with("conv_") || operation == "contraction" ? Family::conv
                                                                      : Family::sweep;
}

inline Problem random_problem(std::string_view operation, std::mt19937& random,
                              bool is_large = false) {
  switch (family_of(operation)) {
    case Family::attention:
      return random_attention_problem(operation, random, is_large);
    case Family::quant:
      return random_quant_problem(operation, random, is_large);
    case Family::conv:
      return random_conv_problem(operation, random, is_large);
    default:
      return random_sweep_problem(operation, random);
  }
}

}  // namespace ck::selftest
