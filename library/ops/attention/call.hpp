// What FMHA, SageAttention and GEMM-GEMM have in common: the arguments of an attention kernel.
#pragma once

#include <cstdint>
#include <optional>

#include "ck/problems/attention.hpp"
#include "ck_tile/ops/attention/args.hpp"

namespace ck::attention {

using ck_tile::HeadTensor;

struct Call {
  /// But for the partition's tiles, and the split keys, which depend on the kernel.
  ck_tile::AttentionArgs args = {};
  /// Of the queries, the keys and the values.
  DataType type = DataType::f16;
  DataType key_type = DataType::f16;
  DataType value_type = DataType::f16;
  int batch = 0;
  int heads = 0;
  /// The lengths of the keys' first three dimensions, which may be those of pages.
  int key_batch = 0;
  int key_heads = 0;
  int key_tokens = 0;
  /// It needs more than a softmax with a positive scale.
  bool is_adjusted = false;
  /// It has one that can hide keys.
  bool has_bias = false;
  /// Another call on the same result follows, and does what concerns all sequences.
  bool is_continued = false;
  /// Where the bytes of the dropout go, if anywhere.
  HeadTensor random = {};
  int random_keys = 0;
  /// Prepared values have zeros up to a multiple of this many features.
  int value_padding = 1;
};

// The problems are valid.
Call call_of(const AttentionProblem& problem);
Call call_of(const SageAttentionProblem& problem);
Call call_of(const GemmGemmProblem& problem);

/// Which dimensions of a `HeadTensor` a tensor has, from the first on.
enum Dimensions : std::uint8_t { kBatch = 8, kHeads = 4, kTokens = 2, kFeatures = 1, kAll = 15 };

/// A dimension of length 1 gets the stride 0.
HeadTensor view_of(const InputTensor& tensor, int dimensions = kAll);
ck_tile::IndexVector indices_of(const std::optional<InputTensor>& tensor);
ck_tile::CacheScale cache_scale_of(double on_host, const std::optional<InputTensor>& on_device);

/// Sets `tokens` to the most that a sequence can have in `cache`.
ck_tile::PageTable page_table_of(const CacheMap& map, const InputTensor& cache, int& tokens);

struct Tiling {
  int rows;
  int bundled_heads = 1;
  int value_parts = 1;
  int splits = 1;
  /// With one, the device lists the tiles.
  std::optional<ck_tile::SplitRule> rule = {};
};

/// Cuts the sequences of `partition`, which has `heads` for each of `key_heads`, into tiles.
ck_tile::RowPartition tiled(ck_tile::RowPartition partition, int heads, int key_heads,
                            Tiling tiling);

/// Whether each row is contiguous, and made of whole aligned pieces of this many bytes.
bool is_made_of(const HeadTensor& tensor, int element_bytes, int features, int piece_bytes);

inline bool is_aligned(const HeadTensor& tensor, int bytes) {
  return reinterpret_cast<std::uintptr_t>(tensor.data) % bytes == 0;
}

}  // namespace ck::attention
