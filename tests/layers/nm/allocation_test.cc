// When NmMatrix allocates, and what it does if it cannot.

#include <cstdint>
#include <limits>
#include <random>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "tests/layers/nm/arrays.h"
#include "tests/support/allocation_counter.h"

namespace sparse_matmul::test {
namespace {

using csrblocksparse::test::AllocationsOnThisThread;
using csrblocksparse::test::FailAllocationOnThisThread;

TEST(NmAllocationTest, MultiplyingAllocatesNothingFromTheFirstCall) {
  std::mt19937 random(1);
  const Sparse sparse(Random(DType::kInt16, {130, 64}, random),
                      RandomMask({130, 64}, random));
  const OwnedTensor x = Make(DType::kFloat16, {64, 100}, [](int64_t i) {
    return i == 77 ? std::numeric_limits<double>::infinity() : 1;
  });
  OwnedTensor y = OwnedTensor::Zeros(DType::kBfloat16, {130, 100}).value();
  for (const int threads : {1, 2}) {
    NmMatrix matrix =
        NmMatrix::Create(sparse.kept.view(), sparse.metadata.view(),
                         {{Device::kCpu, threads, true}, {}})
            .value();
    const int64_t before = AllocationsOnThisThread();
    const absl::Status status = matrix.Multiply(x.view(), y.mutable_view());
    EXPECT_EQ(AllocationsOnThisThread(), before);
    EXPECT_EQ(status, absl::OkStatus());
  }
}

TEST(NmAllocationTest, RunningOutOfMemoryWhilePackingIsAStatus) {
  std::mt19937 random(1);
  const Sparse sparse(Random(DType::kInt8, {3, 16}, random),
                      RandomMask({3, 16}, random));
  const auto create = [&] {
    return NmMatrix::Create(sparse.kept.view(), sparse.metadata.view())
        .status();
  };
  ASSERT_EQ(create(), absl::OkStatus());
  const int64_t start = AllocationsOnThisThread();
  ASSERT_EQ(create(), absl::OkStatus());
  const int64_t count = AllocationsOnThisThread() - start;
  int refusals = 0;
  // The first is the matrix itself, whose size is fixed.
  for (int64_t i = 2; i <= count; ++i) {
    FailAllocationOnThisThread(AllocationsOnThisThread() + i);
    const absl::Status status = create();
    FailAllocationOnThisThread(0);
    // Some of the standard library's algorithms can do without.
    EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << status;
    refusals += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refusals, count / 2);
}

}  // namespace
}  // namespace sparse_matmul::test
