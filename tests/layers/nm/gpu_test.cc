// NmSpmm and NmMatrix on the emulation and, if there is one, on a GPU.

#include <memory>
#include <random>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "tests/layers/nm/arrays.h"
#include "tests/layers/nm/devices_test.h"
#include "tests/support/cuda/emulated_gpu.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::test {
namespace {

using internal::EmulatedGpu;

std::shared_ptr<void> Emulate() { return std::make_shared<EmulatedGpu>(); }

INSTANTIATE_TEST_SUITE_P(Emulated, NmDeviceTest,
                         testing::Values(Target{Device::kCuda, Emulate}));
INSTANTIATE_TEST_SUITE_P(Hardware, NmDeviceTest,
                         testing::Values(Target{Device::kCuda}));

absl::Status MultiplyOnGpu(DType sparse_type, DType other_type) {
  std::mt19937 random(1);
  const Sparse sparse(Random(sparse_type, {3, 16}, random),
                      RandomMask({3, 16}, random));
  NmSpmmOptions options;
  options.device = Device::kCuda;
  return NmSpmm(sparse.kept.view(), Random(other_type, {16, 2}, random).view(),
                sparse.metadata.view(), options)
      .status();
}

TEST(NmGpuTest, SplitsTheWeightsOnlyWhereNoTypeHoldsBothSides) {
  const auto launches = [](DType sparse_type, DType other_type) {
    const EmulatedGpu gpu;
    EXPECT_EQ(MultiplyOnGpu(sparse_type, other_type), absl::OkStatus());
    return gpu.plans().size();
  };
  EXPECT_EQ(launches(DType::kFloat16, DType::kFloat16), 1U);
  EXPECT_EQ(launches(DType::kFloat16, DType::kInt8), 1U);
  EXPECT_EQ(launches(DType::kInt8, DType::kInt16), 1U);
  EXPECT_EQ(launches(DType::kFloat16, DType::kBfloat16), 2U);
  EXPECT_EQ(launches(DType::kInt16, DType::kInt16), 2U);
}

TEST(NmGpuTest, EveryFailureOfTheDeviceIsAStatusAndLeaksNothing) {
  EmulatedGpu gpu;
  ASSERT_EQ(MultiplyOnGpu(DType::kInt16, DType::kFloat16), absl::OkStatus());
  const int calls = gpu.calls();
  for (int call = 0; call < calls; ++call) {
    gpu.FailAfter(call);
    EXPECT_THAT(MultiplyOnGpu(DType::kInt16, DType::kFloat16),
                internal::FailsWith("injected error"));
    EXPECT_EQ(gpu.resources(), 0);
  }
}

}  // namespace
}  // namespace sparse_matmul::test
