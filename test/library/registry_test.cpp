// Names, lists, refusals and workspace sizes: nothing here launches a kernel.
#include <set>

#include "library/gemm/gemm_case.hpp"

namespace ck::test {
namespace {

using testing::HasSubstr;

GemmProblem without_pointers(const GemmKind& kind, int64_t m, int64_t n, int64_t k) {
  const auto packed = [](DataType type, int64_t rows, int64_t cols, MatrixLayout layout) {
    return make_matrix<const void>(nullptr, type, rows, cols, layout,
                                   layout == MatrixLayout::row_major ? cols : rows);
  };
  return {.a = {packed(kind.a, m, k, kind.a_layout)},
          .b = {packed(kind.b, k, n, kind.b_layout)},
          .c = make_matrix<void>(nullptr, kind.c, m, n, MatrixLayout::row_major, n),
          .compute_type = kind.compute_type};
}

TEST(Registry, FindsEachInstanceByANameThatClientsCanStore) {
  ASSERT_FALSE(all_instances().empty());
  for (const Instance* instance : all_instances()) {
    EXPECT_THAT(instance->name(), testing::MatchesRegex("[a-z0-9_]+"));
    EXPECT_EQ(find_instance(instance->name()), instance);
  }
  EXPECT_EQ(find_instance("gemm"), nullptr);
}

TEST(Registry, OffersHopperKernelsToNoOtherGpu) {
  for (const Instance* instance : all_instances()) {
    const bool is_for_hopper = instance->name().find("_hopper") != std::string::npos;
    EXPECT_EQ(instance->target(), is_for_hopper ? "sm_90a" : build_info().targets)
        << instance->name();
  }
}

TEST(Registry, ListsNoHopperKernelForOperandsThatMustBeRounded) {
  const GemmKind as_f8{
      .a = DataType::f16, .b = DataType::f16, .c = DataType::f16, .compute_type = DataType::f8_ocp};
  for (const Instance* instance : gemm_instances(as_f8))
    EXPECT_THAT(instance->name(), testing::Not(testing::HasSubstr("_hopper")));
}

TEST(Registry, ListsEveryInstanceBehindAGeneralOne) {
  std::set<const Instance*> listed;
  for (const GemmKind& kind : all_kinds()) {
    ASSERT_FALSE(grouped_gemm_instances(kind).empty()) << describe(kind);
    for (const auto& list :
         {gemm_instances(kind), grouped_gemm_instances(kind), fused_gemm_instances(kind),
          fused_grouped_gemm_instances(kind), gated_gemm_instances(kind)}) {
      if (list.empty()) continue;
      EXPECT_TRUE(list[0]->traits().general && list[0]->traits().deterministic);
      listed.insert(list.begin() + 1, list.end());
    }
  }
  for (const Instance* instance : all_instances()) {
    for (const DataType type : {DataType::f16, DataType::bf16, DataType::f32, DataType::f64,
                                DataType::i8, DataType::f8_ocp, DataType::f8_fnuz}) {
      for (const auto q :
           {std::optional<DataType>{}, {DataType::i8}, {DataType::f8_ocp}, {DataType::f8_fnuz}}) {
        const std::vector<const Instance*> list = instances_for(instance->operation(), type, q);
        if (list.empty()) continue;
        EXPECT_TRUE(list[0]->traits().automatic && list.at(1)->traits().general);
        listed.insert(list.begin() + 1, list.end());
      }
    }
  }
  EXPECT_EQ(listed.size(), all_instances().size());
  EXPECT_TRUE(gemm_instances({DataType::f64, DataType::i8, DataType::f16}).empty());
}

TEST(Registry, EveryInstanceRefusesAnInvalidProblemWithItsCause) {
  const GemmProblem valid = without_pointers(all_kinds().at(0), 8, 16, 24);
  EXPECT_EQ(why_invalid(valid), "");
  alignas(16) static char somewhere[16];
  const auto expect_refused = [&](const char* cause, auto spoil) {
    GemmProblem problem = valid;
    spoil(problem);
    for (const Problem& form : std::vector<Problem>{problem, GroupedGemmProblem{{problem}}}) {
      for (const Instance* instance : all_instances()) {
        ASSERT_THAT(instance->why_unsupported(form), HasSubstr(cause));
        ASSERT_EQ(instance->workspace_bytes(form), 0);
      }
      EXPECT_THAT([&] { all_instances()[0]->launch(form); },
                  testing::ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
    }
  };
  expect_refused("negative size", [](auto& p) { p.a[0].lengths[0] = p.c.lengths[0] = -8; });
  expect_refused("overflows",
                 [](auto& p) { p = without_pointers(all_kinds()[0], 1L << 40, 1L << 40, 1); });
  expect_refused("overflows", [](auto& p) { p.b[0].strides[0] = INT64_MIN; });
  expect_refused("not M x K", [](auto& p) { p.b[0].lengths[0] = 25; });
  expect_refused("2 lengths and 1 strides", [](auto& p) { p.c.strides.pop_back(); });
  expect_refused("one A and one B", [](auto& p) { p.a.clear(); });
  expect_refused("only B", [](auto& p) { p.a[0].packing = Packing::preshuffled; });
  expect_refused("pointer to b is null", [](auto& p) { p.a[0].data = p.c.data = somewhere; });
  expect_refused("not aligned", [](auto& p) {
    p.c.type = DataType::f32;
    p.c.data = somewhere + 1;
  });
  EXPECT_THAT(why_invalid(IndirectGemmProblem{.group_count = -1}), HasSubstr("negative"));
}

using Support = OnDevice;

TEST_F(Support, IsAnsweredWithoutPointersButNothingRuns) {
  const GemmKind& kind = all_kinds().at(3);
  const GemmProblem problem = without_pointers(kind, 100, 200, 301);
  for (const Instance* instance : usable(gemm_instances(kind))) {
    EXPECT_EQ(instance->why_unsupported(problem), "");
    EXPECT_THAT([&] { instance->launch(problem); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("is null")));
  }
}

TEST_F(Support, NamesTheOperationTypeOrLayoutThatIsWrong) {
  const Instance* instance = find_instance("gemm_f16_tn_128x128x32");
  if (instance == nullptr) GTEST_SKIP() << "built without f16";
  constexpr auto kF16 = DataType::f16;
  EXPECT_THAT(instance->why_unsupported(GroupedGemmProblem{}), HasSubstr("one GEMM"));
  EXPECT_EQ(instance->why_unsupported(without_pointers({}, 8, 8, 8)), "it computes f16, not f32");
  EXPECT_EQ(instance->why_unsupported(without_pointers({kF16, kF16, kF16}, 8, 8, 8)),
            "it needs B column-major");
  const GemmKind tn{kF16, kF16, kF16, MatrixLayout::row_major, MatrixLayout::column_major};
  EXPECT_THAT(instance->why_unsupported(without_pointers(tn, 1 << 21, 64, 65537)),
              HasSubstr("768 MiB"));
  EXPECT_THAT(instance->why_unsupported(without_pointers(tn, 2, 2, 1 << 23)), HasSubstr("8 MiB"));
}

TEST_F(Support, KeepsPartialSumsWithin256MiB) {
  const GemmKind& kind = all_kinds().at(3);
  for (const int64_t side : {256, 4096, 65536}) {
    GemmProblem problem = without_pointers(kind, side, side, 1 << 18);
    for (const GemmHints hints : {GemmHints{.split_k = INT32_MAX},
                                  GemmHints{.stream_k = INT32_MAX, .stream_k_blocks = INT32_MAX}}) {
      problem.hints = hints;
      for (const Instance* instance : usable(gemm_instances(kind))) {
        EXPECT_EQ(instance->why_unsupported(problem), "");
        EXPECT_LE(instance->workspace_bytes(problem), 256 << 20) << instance->name();
      }
    }
  }
}

TEST(Preshuffle, RefusesWhatItCannotWrite) {
  const auto throws = [](const char* cause) {
    return testing::ThrowsMessage<std::runtime_error>(HasSubstr(cause));
  };
  const InputTensor weights{nullptr, DataType::f16, {9, 17}, {17, 1}};
  EXPECT_EQ(preshuffled_bytes(weights), 16 * 32 * 2);
  EXPECT_THAT([&] { preshuffle_weights(weights, nullptr); }, throws("null"));
  EXPECT_THAT([&] { preshuffled_bytes(make_batch(weights, 2, 0)); }, throws("one strided matrix"));
  EXPECT_THAT([] { preshuffled_bytes({nullptr, DataType::f16, {-1, 1}, {1, 1}}); },
              throws("negative"));
}

}  // namespace
}  // namespace ck::test
