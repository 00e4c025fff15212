// Products among an app's own CUDA calls, which only a real GPU can show.

#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/numerics/cuda/problem.h"
#include "tests/support/status_matchers.h"

#define ASSERT_CUDA(call) ASSERT_STREQ(cudaGetErrorName(call), "cudaSuccess")

namespace sparse_matmul::internal {
namespace {

// The batches reach a plain launch, a cluster and, if it is built, CUTLASS.
class CudaStreamsTest : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    const absl::StatusOr<Gpu*> gpu = OpenGpu();
    if (!gpu.ok()) GTEST_SKIP() << gpu.status().message();
    gpu_ = *gpu;
    ASSERT_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }

  void TearDown() override {
    if (stream_ != nullptr) {
      ASSERT_CUDA(cudaStreamDestroy(stream_));
    }
  }

  static Case Square() {
    return {DType::kBfloat16, 4096, 4096, GetParam(), DType::kBfloat16};
  }

  static size_t ColumnBytes() { return size_t{4096} * 2 * GetParam(); }

  Gpu* gpu_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

// In this mode of capture, allocating or waiting would be an error.
TEST_P(CudaStreamsTest, AGraphCapturesTheFirstProductAndReplaysIt) {
  Problem problem(Square());
  const auto matrix = CudaNmMatrix::Create(problem.Weights());
  ASSERT_THAT(matrix, IsOk());
  GpuArrays arrays;
  ASSERT_THAT(arrays.Upload(*gpu_, problem, stream_), IsOk());

  cudaGraph_t graph = nullptr;
  ASSERT_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
  EXPECT_THAT(matrix->Multiply(arrays.product(), stream_), IsOk());
  ASSERT_CUDA(cudaStreamEndCapture(stream_, &graph));
  cudaGraphExec_t replay = nullptr;
  ASSERT_CUDA(cudaGraphInstantiate(&replay, graph));
  ASSERT_THAT(arrays.Download(*gpu_, problem, stream_), IsOk());
  EXPECT_FALSE(problem.IsSolved());

  for (const unsigned seed : {2, 3}) {
    problem.input = Problem(Square(), seed).input;
    ASSERT_CUDA(cudaMemcpyAsync(const_cast<void*>(arrays.product().input),
                                problem.input.data(), ColumnBytes(),
                                cudaMemcpyHostToDevice, stream_));
    ASSERT_CUDA(cudaGraphLaunch(replay, stream_));
    ASSERT_THAT(arrays.Download(*gpu_, problem, stream_), IsOk());
    EXPECT_TRUE(problem.IsSolved(/*row_step=*/61));
  }
  ASSERT_CUDA(cudaGraphExecDestroy(replay));
  ASSERT_CUDA(cudaGraphDestroy(graph));
}

// Kernels overlap, and each here reads what the last wrote and overwrites what
// it read.
TEST_P(CudaStreamsTest, AChainOfProductsEqualsOneAtATime) {
  const Problem original(Square());
  const auto matrix = CudaNmMatrix::Create(original.Weights());
  ASSERT_THAT(matrix, IsOk());
  std::vector<Problem> problems(2, original);
  for (const bool wait : {false, true}) {
    GpuArrays arrays;
    ASSERT_THAT(arrays.Upload(*gpu_, original, stream_), IsOk());
    CudaNmProduct products[2] = {arrays.product(), arrays.product()};
    products[1].input = products[0].output;
    products[1].output = const_cast<void*>(products[0].input);
    // Values grow about 26 times at each step, which bfloat16 can hold.
    for (int step = 0; step < 15; ++step) {
      ASSERT_THAT(matrix->Multiply(products[step % 2], stream_), IsOk());
      if (wait) {
        ASSERT_CUDA(cudaStreamSynchronize(stream_));
      }
    }
    ASSERT_THAT(arrays.Download(*gpu_, problems[wait], stream_), IsOk());
  }
  EXPECT_TRUE(problems[0].output == problems[1].output);
  EXPECT_FALSE(problems[0].output == original.output);
}

TEST_P(CudaStreamsTest, AProductMayBeAThreadsFirstCall) {
  Problem problem(Square());
  const auto matrix = CudaNmMatrix::Create(problem.Weights());
  ASSERT_THAT(matrix, IsOk());
  GpuArrays arrays;
  ASSERT_THAT(arrays.Upload(*gpu_, problem, stream_), IsOk());
  std::thread([&] {
    EXPECT_THAT(matrix->Multiply(arrays.product(), stream_), IsOk());
  }).join();
  ASSERT_THAT(arrays.Download(*gpu_, problem, stream_), IsOk());
  EXPECT_TRUE(problem.IsSolved(/*row_step=*/61));
}

TEST_P(CudaStreamsTest, RunningOutOfMemoryIsAStatusAndPasses) {
  EXPECT_TRUE(absl::IsResourceExhausted(
      gpu_->Allocate(Memory::kDevice, size_t{1} << 50).status()));
  Problem problem(Square());
  ASSERT_THAT(Solve(problem), IsOk());
  EXPECT_TRUE(problem.IsSolved(/*row_step=*/61));
}

INSTANTIATE_TEST_SUITE_P(Hardware, CudaStreamsTest,
                         testing::Values(1, 64, 1024));

}  // namespace
}  // namespace sparse_matmul::internal
