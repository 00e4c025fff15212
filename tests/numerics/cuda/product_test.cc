// The same products on the emulation and, if there is one, on a GPU.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/cuda/host_product.h"
#include "numerics/cuda/launch.h"
#include "numerics/cuda/packed_matrix.h"
#include "tests/numerics/cuda/problem.h"
#include "tests/support/cuda/emulated_gpu.h"
#include "tests/support/generators.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using Target = std::tuple<bool, DType>;

class CudaProductTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    // So few multiprocessors give small products every block shape.
    if (!OnHardware()) emulation_.emplace(cuda::GpuTraits{4, cuda::kMaxSplit});
    const absl::StatusOr<Gpu*> gpu = OpenGpu();
    if (!gpu.ok()) GTEST_SKIP() << gpu.status().message();
    gpu_ = *gpu;
  }

  static bool OnHardware() { return std::get<0>(GetParam()); }
  static DType Type() { return std::get<1>(GetParam()); }

  static void Check(const Case& spec, int row_step = 1) {
    Problem problem(spec);
    ASSERT_THAT(Solve(problem), IsOk());
    EXPECT_TRUE(problem.IsSolved(row_step));
  }

  // Forces a plan, by understating the GPU's size.
  void CheckPlan(int shape, int split, const Case& spec) {
    Problem problem(spec);
    const auto usual = gpu_->Upload(problem.Weights(), /*largest_batch=*/1);
    ASSERT_THAT(usual, IsOk());
    // Before sm_90 there are no clusters, so no product is ever split.
    if (split >
        dynamic_cast<const cuda::PackedMatrix&>(**usual).traits().max_split) {
      return;
    }
    const cuda::ThreadBlockShape& block = cuda::kBlockShapes[shape];
    const int parts = DivideRoundingUp(spec.rows, block.rows()) *
                      DivideRoundingUp(spec.batch, block.columns());
    const cuda::GpuTraits traits = {2 * parts * split, split};
    const cuda::LaunchPlan plan = cuda::PlanLaunch(
        traits, spec.rows, cuda::SlabsDeep(spec.type, spec.cols), spec.batch);
    ASSERT_EQ(plan.shape, shape);
    ASSERT_EQ(plan.split, split);

    const auto matrix =
        cuda::PackedMatrix::Upload(*gpu_, traits, problem.Weights());
    ASSERT_THAT(matrix, IsOk());
    ASSERT_THAT(Solve(problem,
                      [&](const CudaNmProduct& product, CudaStream stream) {
                        return (*matrix)->Multiply(product, stream);
                      }),
                IsOk());
    EXPECT_TRUE(problem.IsSolved()) << "shape " << shape << ", split " << split;
  }

  // Columns that fill `stages` stages of `shape`, less `less`.
  static int ColsOf(int shape, int stages, int less) {
    return stages * cuda::kBlockShapes[shape].depth_warps() * cuda::kSlabDepth /
               cuda::ElementBytes(Type()) -
           less;
  }

  std::optional<EmulatedGpu> emulation_;
  Gpu* gpu_ = nullptr;
};

TEST_P(CudaProductTest, EveryShapeGoesRoundItsPipeline) {
  for (int shape = 0; shape < cuda::kShapeCount; ++shape) {
    const cuda::ThreadBlockShape& block = cuda::kBlockShapes[shape];
    CheckPlan(shape, 1,
              {Type(), block.rows(), ColsOf(shape, block.stages + 3, 0),
               block.columns()});
  }
}

TEST_P(CudaProductTest, EveryShapeHandlesEdges) {
  for (int shape = 0; shape < cuda::kShapeCount; ++shape) {
    const cuda::ThreadBlockShape& block = cuda::kBlockShapes[shape];
    Case spec = {Type(), block.rows() + 3, ColsOf(shape, 3, 4),
                 block.columns() - 3};
    spec.gap = 4;  // The columns are aligned, but end inside a chunk.
    CheckPlan(shape, 1, spec);
  }
}

TEST_P(CudaProductTest, EveryShapeSplitsItsDepthUnevenly) {
  for (int shape = 0; shape < cuda::kShapeCount; ++shape) {
    const cuda::ThreadBlockShape& block = cuda::kBlockShapes[shape];
    // The larger shapes are slow to emulate.
    const int most = OnHardware() || shape < 3 ? cuda::kMaxSplit : 2;
    for (int split = 2; split <= most; split *= 2) {
      CheckPlan(shape, split,
                {Type(), block.rows() - 1, ColsOf(shape, 4 * split + 1, 16),
                 block.columns() - 1});
    }
  }
}

TEST_P(CudaProductTest, RandomSizesStridesAndOptions) {
  csrblocksparse::test::Random random(static_cast<unsigned>(Type()));
  constexpr int kRows[] = {1, 3, 17, 65, 129, 257};
  constexpr int kBatches[] = {1, 1, 2, 7, 9, 17, 33, 65, 130};
  for (int i = 0; i < (OnHardware() ? 200 : 12); ++i) {
    Check({Type(), random.OneOf(kRows), 4 * random.Between(1, 70),
           random.OneOf(kBatches), random.OneOf(kGpuOutputTypes),
           /*relu=*/random.Chance(0.5), /*bias=*/random.Chance(0.7),
           /*scales=*/random.Chance(0.7), /*offset=*/random.Between(0, 4),
           /*gap=*/random.Between(0, 4)});
  }
}

TEST_P(CudaProductTest, EveryOutputTypeAtEveryAlignment) {
  for (const DType output_type : kGpuOutputTypes) {
    for (const int offset : {0, 1, 2, 4}) {
      Case spec = {Type(), 14, 36, 3, output_type};
      spec.offset = offset;
      Check(spec);
    }
  }
}

TEST_P(CudaProductTest, TallMatrixSpansBandsAndUploadsInPieces) {
  Check({Type(), 65 * cuda::kSlabRows + 1, 8, 1});
}

TEST_P(CudaProductTest, LargeProducts) {
  if (!OnHardware()) GTEST_SKIP() << "these take too long to emulate";
  // On sm_90, CUTLASS takes the last two batches if the output type suits it.
  for (const DType output_type : kGpuOutputTypes) {
    for (const int batch : {1, 64, 1024, 1001}) {
      Check({Type(), 4096 + 8, 2048 + 32, batch, output_type,
             /*relu=*/batch % 2 == 0, /*bias=*/true, /*scales=*/batch != 1024},
            /*row_step=*/batch > 64 ? 61 : 1);
    }
  }
}

TEST_P(CudaProductTest, RoundsOnceToNearestEven) {
  // The sum is 1, and each bias lands on or just past a tie.
  const std::vector<float> bias = {0x1p-8F,  0x3p-8F,  0x1p-8F + 0x1p-20F,
                                   0x1p-11F, 0x3p-11F, 0x1p-11F + 0x1p-20F};
  for (const DType output_type : {DType::kBfloat16, DType::kFloat16}) {
    Case spec = {Type(), 6, 4, 1, output_type};
    spec.scales = false;
    Problem problem(spec);
    problem.bias = bias;
    for (int i = 0; i < 12; ++i)
      SetElement(Type(), problem.values.data(), i, i % 2);
    for (int i = 0; i < 4; ++i) SetElement(Type(), problem.input.data(), i, 1);
    ASSERT_THAT(Solve(problem), IsOk());

    const bool brain = output_type == DType::kBfloat16;
    const double ulp = brain ? 0x1p-7 : 0x1p-10;
    const int first = brain ? 0 : 3;
    EXPECT_EQ(GetElement(output_type, problem.output.data(), first), 1);
    EXPECT_EQ(GetElement(output_type, problem.output.data(), first + 1),
              1 + 2 * ulp);
    EXPECT_EQ(GetElement(output_type, problem.output.data(), first + 2),
              1 + ulp);
  }
}

TEST_P(CudaProductTest, ExtremeValues) {
  Case spec = {Type(), 2, 4096, 2};
  spec.relu = true;
  Problem problem(spec);
  if (Type() == DType::kInt8) {
    // Each sum is 2^25, which no narrower accumulator holds.
    std::fill(problem.values.begin(), problem.values.end(), 0x80);
    std::fill(problem.input.begin(), problem.input.end(), 0x80);
    for (size_t i = 0; i < problem.dense.size(); ++i) {
      problem.dense[i] = i % 2 == 0 ? -128 : 0;
    }
    ASSERT_THAT(Solve(problem), IsOk());
    EXPECT_TRUE(problem.IsSolved());
    return;
  }
  // A NaN passes ReLU, and reaches only the rows that keep its position.
  problem.metadata[0] = 0x4444;
  problem.metadata[spec.cols / 16] = 0xEEEE;
  SetElement(Type(), problem.input.data(), 0,
             std::numeric_limits<float>::quiet_NaN());
  ASSERT_THAT(Solve(problem), IsOk());
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(std::isnan(GetElement(DType::kFloat32, problem.output.data(), i)),
              i == 0);
  }
}

TEST_P(CudaProductTest, HostArraysTakeSeveralTrips) {
  for (const DType output_type : kGpuOutputTypes) {
    Case spec = {Type(), 19, 44, 11, output_type, /*relu=*/true};
    spec.offset = 1;
    spec.gap = output_type == DType::kFloat32 ? 0 : 3;
    Problem problem(spec);
    const auto matrix = CudaNmMatrix::Create(problem.Weights());
    ASSERT_THAT(matrix, IsOk());
    const auto host = HostProduct::Create(*matrix, 4);
    ASSERT_THAT(host, IsOk());
    ASSERT_THAT((*host)->Multiply(problem.HostArrays()), IsOk());
    EXPECT_TRUE(problem.IsSolved());
  }
}

TEST_P(CudaProductTest, ThreadsShareAMatrixAndGetTheSameBits) {
  const Problem original({Type(), 20, ColsOf(0, 8, 0), 3});
  const auto matrix = CudaNmMatrix::Create(original.Weights());
  ASSERT_THAT(matrix, IsOk());
  std::vector<Problem> problems(3, original);
  std::vector<std::thread> threads;
  threads.reserve(problems.size());
  for (Problem& problem : problems) {
    threads.emplace_back([&matrix, &problem] {
      const auto host = HostProduct::Create(*matrix, 3);
      ASSERT_THAT(host, IsOk());
      for (int i = 0; i < (OnHardware() ? 100 : 1); ++i) {
        EXPECT_THAT((*host)->Multiply(problem.HostArrays()), IsOk());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_TRUE(problems[0].IsSolved());
  EXPECT_EQ(problems[1].output, problems[0].output);
  EXPECT_EQ(problems[2].output, problems[0].output);
}

std::string NameOf(const testing::TestParamInfo<Target>& target) {
  return DTypeName(std::get<1>(target.param));
}

INSTANTIATE_TEST_SUITE_P(Emulated, CudaProductTest,
                         testing::Combine(testing::Values(false),
                                          testing::ValuesIn(kGpuTypes)),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(Hardware, CudaProductTest,
                         testing::Combine(testing::Values(true),
                                          testing::ValuesIn(kGpuTypes)),
                         NameOf);

}  // namespace
}  // namespace sparse_matmul::internal
