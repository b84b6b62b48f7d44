#pragma once

#include "ck_tile/core/divisor.hpp"
#include "ck_tile/ops/gemm/views.hpp"
#include "ck_tile/ops/moe/choices.hpp"

namespace ck_tile {

struct RoutingArgs {
  static constexpr int kLanes = 32;
  static constexpr int kTokensOfABlock = 2;
  static constexpr int kMostExperts = 4096;
  static constexpr int kMostGroups = kLanes;
  static constexpr int kMostChosen = 255;

  DView logits;
  DView bias;
  OutputView weights;
  OutputView ids;
  int experts;
  int groups;
  int top_groups;
  Divisor group_size;
  ExpertScore scoring;
  bool renormalize;
  float scale;
};

}  // namespace ck_tile
