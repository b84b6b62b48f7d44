#pragma once

#include "ck_tile/host/reference/common.hpp"

#ifndef CK_TILE_REFERENCE_MOE_SORTING_MOCK_ID
#define CK_TILE_REFERENCE_MOE_SORTING_MOCK_ID 1
#endif

namespace ck_tile {

/// Groups the pairs of [tokens, topk] by expert, and sets `total` to the entries written. A pair
/// whose expert is out of range is skipped. A mask, unless empty, drops the experts that it marks
/// 0.
template <class Weight, class Index = index_t>
void reference_moe_sorting(const HostTensor<Index>& topk_ids, const HostTensor<Weight>& weights,
                           HostTensor<Index>& token_ids, HostTensor<Weight>& sorted_weights,
                           HostTensor<Index>& expert_ids, index_t& total, index_t experts,
                           index_t unit_size, const std::vector<Index>& expert_mask = {},
                           bool pack_slots = CK_TILE_REFERENCE_MOE_SORTING_MOCK_ID) {
  const detail::Lengths& lengths = topk_ids.get_lengths();
  detail::require(
      lengths.size() == 2 && weights.get_lengths() == lengths && experts >= 0 && unit_size >= 1,
      __func__, "[tokens, topk] twice, for a valid count of experts and unit size");
  detail::require(!pack_slots || (lengths[0] < 1 << 24 && lengths[1] < 256), __func__,
                  "below 2^24 tokens and 256 slots");
  detail::require(expert_mask.empty() || expert_mask.size() >= static_cast<std::size_t>(experts),
                  __func__, "those of a mask for every expert");
  const auto id_of = [&](std::size_t token, std::size_t slot) {
    return static_cast<Index>(static_cast<index_t>(pack_slots ? token | slot << 24 : token));
  };
  std::vector<std::vector<std::pair<Index, Weight>>> groups(experts);
  for (std::size_t token = 0; token < lengths[0]; ++token) {
    for (std::size_t slot = 0; slot < lengths[1]; ++slot) {
      const Index expert = topk_ids(token, slot);
      if (expert >= 0 && expert < experts) {
        groups[static_cast<std::size_t>(expert)].emplace_back(id_of(token, slot),
                                                              weights(token, slot));
      }
    }
  }

  total = 0;
  Index number = 0;
  for (index_t expert = 0; expert < experts; ++expert) {
    if (!expert_mask.empty() && expert_mask[expert] == 0) continue;
    auto& group = groups[expert];
    group.resize(round_up(group.size(), unit_size), {id_of(lengths[0], lengths[1]), Weight{}});
    const std::size_t end = total + group.size();
    detail::require(token_ids.get_element_size() >= end &&
                        sorted_weights.get_element_size() >= end &&
                        expert_ids.get_element_size() >= end / unit_size,
                    __func__, "long enough for the sorted entries");
    for (const auto& [id, weight] : group) {
      token_ids(total) = id;
      sorted_weights(total) = weight;
      expert_ids(total++ / unit_size) = number;
    }
    ++number;
  }
}

}  // namespace ck_tile
