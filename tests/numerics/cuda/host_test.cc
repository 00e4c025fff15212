// What the host does around the kernels: plans, refusals and errors.

#include <cstdint>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/cuda/host_product.h"
#include "numerics/cuda/launch.h"
#include "numerics/platform/status_macros.h"
#include "tests/numerics/cuda/problem.h"
#include "tests/support/cuda/emulated_gpu.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

template <typename T>
using Spoilers = std::vector<std::pair<std::function<void(T&)>, std::string>>;

TEST(CudaHostTest, WithoutAGpuTheErrorSaysWhatIsMissing) {
  if (OpenGpu().ok()) GTEST_SKIP() << "this machine has a GPU";
  const absl::Status status =
      CudaNmMatrix::Create(Problem({}).Weights()).status();
#ifdef SPARSE_MATMUL_CUDA
  EXPECT_TRUE(absl::IsUnavailable(status) || absl::IsFailedPrecondition(status))
      << status;
  EXPECT_THAT(status, testing::AnyOf(FailsWith("could not find a GPU"),
                                     FailsWith("too old")));
#else
  EXPECT_TRUE(absl::IsUnimplemented(status)) << status;
  EXPECT_THAT(status, FailsWith("-DSPARSE_MATMUL_CUDA=ON"));
#endif
}

TEST(CudaHostTest, RefusesBadWeightsBeforeAllocating) {
  const EmulatedGpu gpu;
  Problem problem({DType::kFloat16, 3, 40, 1});
  std::vector<uint16_t> unordered = problem.metadata;
  unordered[2 * 3 + 1] = 0x4744;
  const float scales[3] = {};
  const Spoilers<CudaNmWeights> spoilers = {
      {[](auto& w) { w.type = DType::kFloat32; }, "weights, not float32"},
      {[](auto& w) { w.rows = 0; }, "the matrix is 0x40"},
      {[](auto& w) { w.cols = -4; }, "the matrix is 3x-4"},
      {[](auto& w) { w.cols = 1 << 30; }, "from 1 to 268435456"},
      {[](auto& w) { w.cols = 38; }, "multiple of 4 columns, not 38"},
      {[](auto& w) { w.values = nullptr; }, "are null"},
      {[](auto& w) { w.metadata = nullptr; }, "are null"},
      {[&](auto& w) { w.row_scales = scales; }, "only an int8 matrix"},
      {[&](auto& w) { w.metadata = unordered.data(); },
       "row 2, columns 24 to 27, keeps positions 3 and 1"}};
  for (const auto& [spoil, message] : spoilers) {
    CudaNmWeights weights = problem.Weights();
    spoil(weights);
    const absl::Status status = CudaNmMatrix::Create(weights).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    EXPECT_THAT(status, FailsWith(message));
  }
  EXPECT_EQ(gpu.calls(), 0);
}

TEST(CudaHostTest, RefusesBadProductsBeforeLaunching) {
  const EmulatedGpu gpu;
  Problem problem({DType::kBfloat16, 5, 8, 2});
  const auto matrix = CudaNmMatrix::Create(problem.Weights());
  ASSERT_THAT(matrix, IsOk());
  const auto host = HostProduct::Create(*matrix, 2);
  ASSERT_THAT(host, IsOk());
  const float scales[2] = {};
  const Spoilers<CudaNmProduct> anywhere = {
      {[](auto& p) { p.batch = -1; }, "the batch is -1"},
      {[](auto& p) { p.output_type = DType::kFloat64; }, "not float64"},
      {[](auto& p) { p.input = nullptr; }, "the input is null"},
      {[](auto& p) { p.output = nullptr; }, "the output is null"},
      {[](auto& p) { p.input_stride = 7; }, "the input's stride is 7"},
      {[](auto& p) { p.output_stride = -5; }, "the output's stride is -5"},
      {[&](auto& p) { p.column_scales = scales; }, "only an int8 matrix"}};
  for (const auto& [spoil, message] : anywhere) {
    CudaNmProduct product = problem.HostArrays();
    spoil(product);
    EXPECT_THAT(matrix->Multiply(product, nullptr), FailsWith(message));
    EXPECT_THAT((*host)->Multiply(product), FailsWith(message));
  }
  const Spoilers<CudaNmProduct> on_device = {
      {[&](auto& p) { p.input = &problem.input[1]; }, "aligned for bfloat16"},
      {[&](auto& p) { p.output = &problem.output[2]; }, "aligned for float32"},
      {[](auto& p) { p.input_stride = std::numeric_limits<int64_t>::max(); },
       "passes the end of memory"}};
  for (const auto& [spoil, message] : on_device) {
    CudaNmProduct product = problem.HostArrays();
    spoil(product);
    EXPECT_THAT(matrix->Multiply(product, nullptr), FailsWith(message));
  }

  CudaNmProduct empty;
  empty.batch = 0;
  EXPECT_THAT(matrix->Multiply(empty, nullptr), IsOk());
  EXPECT_THAT((*host)->Multiply(empty), IsOk());
  EXPECT_TRUE(gpu.plans().empty());
}

TEST(CudaHostTest, AProductIsOneLaunchOnTheCallersStream) {
  EmulatedGpu gpu;
  Problem problem({DType::kInt8, 5, 8, 2});
  const auto matrix = CudaNmMatrix::Create(problem.Weights());
  ASSERT_THAT(matrix, IsOk());
  GpuStream stream;
  ASSERT_THAT(stream.Open(gpu), IsOk());
  GpuArrays arrays;
  ASSERT_THAT(arrays.Upload(gpu, problem, stream.get()), IsOk());

  const int calls = gpu.calls();
  ASSERT_THAT(matrix->Multiply(arrays.product(), stream.get()), IsOk());
  EXPECT_EQ(gpu.calls(), calls + 1);
  ASSERT_THAT(arrays.Download(gpu, problem, nullptr), IsOk());
  EXPECT_FALSE(problem.IsSolved());
  ASSERT_THAT(arrays.Download(gpu, problem, stream.get()), IsOk());
  EXPECT_TRUE(problem.IsSolved());
}

absl::Status SolveOnHost(Problem& problem) {
  SM_ASSIGN_OR_RETURN(const auto matrix,
                      CudaNmMatrix::Create(problem.Weights()));
  SM_ASSIGN_OR_RETURN(const auto host, HostProduct::Create(matrix, 1));
  return host->Multiply(problem.HostArrays());
}

TEST(CudaHostTest, EveryFailedCallIsReportedAndLeaksNothing) {
  EmulatedGpu gpu;
  Problem problem({DType::kInt8, 5, 8, 2});
  ASSERT_THAT(SolveOnHost(problem), IsOk());
  const int calls = gpu.calls();
  for (int good = 0; good < calls; ++good) {
    gpu.FailAfter(good);
    EXPECT_THAT(SolveOnHost(problem), FailsWith("injected error")) << good;
    EXPECT_EQ(gpu.resources(), 0) << good;
  }
}

TEST(CudaHostTest, AHostProductKeepsItsMatrixAndRecovers) {
  EmulatedGpu gpu;
  Problem problem({DType::kFloat16, 5, 8, 2});
  const auto host =
      HostProduct::Create(*CudaNmMatrix::Create(problem.Weights()), 2);
  ASSERT_THAT(host, IsOk());
  const int acquisitions = gpu.acquisitions();
  gpu.FailAfter(1);
  EXPECT_THAT((*host)->Multiply(problem.HostArrays()), FailsWith("injected"));
  EXPECT_THAT((*host)->Multiply(problem.HostArrays()), IsOk());
  EXPECT_TRUE(problem.IsSolved());
  EXPECT_EQ(gpu.acquisitions(), acquisitions);
}

TEST(CudaPlanTest, SmallBatchesFillAnH100InOneWaveAndReadWeightsOnce) {
  for (int size = 4096; size <= 8192; size += 512) {
    for (int batch = 1; batch <= 64; ++batch) {
      const cuda::LaunchPlan plan = cuda::PlanLaunch(
          kH100, size, cuda::SlabsDeep(DType::kBfloat16, size), batch);
      EXPECT_GE(cuda::kBlockShapes[plan.shape].columns(), batch);
      EXPECT_GE(plan.blocks, kH100.multiprocessors * 3 / 4);
      EXPECT_LE(plan.blocks, kH100.multiprocessors * 2);
    }
  }
}

TEST(CudaPlanTest, WithoutClustersNarrowerBlocksFillTheGpu) {
  for (const int rows : {2048, 4096, 8192}) {
    for (const int batch : {1, 16, 64, 128, 4096}) {
      const cuda::LaunchPlan plan = cuda::PlanLaunch(kA100, rows, 64, batch);
      EXPECT_EQ(plan.split, 1);
      EXPECT_GE(plan.blocks, kA100.multiprocessors / 2);
    }
  }
}

TEST(CudaPlanTest, PartsCoverTheOutputOnce) {
  for (const cuda::ThreadBlockShape& shape : cuda::kBlockShapes) {
    for (const int down : {1, 15, 16, 17, 35}) {
      const int rows = down * shape.rows() - 1;
      const int batch = 2 * shape.columns() + 1;
      std::set<std::pair<int, int>> expected;
      std::set<std::pair<int, int>> covered;
      for (int part = 0; part < down * 3; ++part) {
        expected.emplace(part / 3 * shape.rows(), part % 3 * shape.columns());
        const cuda::Place place = cuda::PartPlace(shape, rows, batch, part);
        covered.emplace(place.row, place.column);
      }
      EXPECT_EQ(covered, expected);
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
