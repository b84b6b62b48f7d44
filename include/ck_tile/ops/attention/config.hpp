// The choices from which an attention kernel is made.
#pragma once

#include "ck_tile/core/numeric.hpp"

namespace ck_tile {

enum class AttentionPipeline : uint8_t {
  strided,  ///< Gathers single elements, and so takes any strides and sizes.
  staged,   ///< Brings chunks to shared memory through registers.
  async,    ///< Copies them there directly, on targets that can.
  hopper,
};

/// How products of queries and keys become weights.
enum class Scoring : uint8_t {
  plain,      ///< A softmax with a positive scale.
  adjusted,   ///< With any scale, and any of soft cap, bias, ALiBi and dropout.
  quantized,  ///< SageAttention's.
  linear,     ///< A bias and a ReLU, and no softmax.
};

struct AttentionConfig {
  static constexpr int kWidestNarrow = 256;

  AttentionPipeline pipeline;
  /// A block's queries, and the keys of one step.
  int rows;
  int keys;
  /// The most features of a key, and those of a value that one block sums.
  int head;
  int value;
  /// On Hopper they follow from the rows.
  int threads = 0;

  /// Such a kernel shares each row's results among its waves, and can find the values in the keys.
  CK_TILE_HOST_DEVICE constexpr bool is_wide() const { return value > kWidestNarrow; }
  /// It has so few rows that only the memory's speed counts.
  CK_TILE_HOST_DEVICE constexpr bool is_for_decoding() const {
    return pipeline == AttentionPipeline::async && rows <= 32 && !is_wide();
  }
  /// Whether it can take its tiles from `ListTiles`. Longer portable steps leave no registers.
  CK_TILE_HOST_DEVICE constexpr bool takes_lists() const {
    return pipeline == AttentionPipeline::hopper || keys <= 32;
  }
};

struct AttentionSpec {
  /// Of the queries, and of the product of probabilities and values.
  DataType type;
  DataType value_type;
  Scoring scoring;
  AttentionConfig config;
  /// What the keys and the values are stored in.
  DataType key_storage = type;
  DataType value_storage = value_type;

  CK_TILE_HOST_DEVICE constexpr bool dequantizes_cache() const { return key_storage != type; }
  /// Of the product of queries and keys.
  CK_TILE_HOST_DEVICE constexpr DataType key_type() const {
    return dequantizes_cache() ? value_type : type;
  }
  CK_TILE_HOST_DEVICE constexpr bool narrows_queries() const { return key_type() != type; }
};

}  // namespace ck_tile
