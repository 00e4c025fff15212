// NmSpmm and NmMatrix on the CPU, and on several of its threads.

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/nm/arrays.h"
#include "tests/layers/nm/devices_test.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"

namespace sparse_matmul::test {
namespace {

using internal::FailsWith;
using internal::IsOk;

INSTANTIATE_TEST_SUITE_P(Cpu, NmDeviceTest,
                         testing::Values(Target{Device::kCpu}));

class NmThreadsTest : public testing::Test {
 protected:
  static constexpr int kRows = 203;
  static constexpr int kCols = 176;
  static constexpr int kColumns = 7;

  absl::StatusOr<NmMatrix> Create(const NmPlacement& placement) const {
    return NmMatrix::Create(sparse_.kept.view(), sparse_.metadata.view(),
                            {placement, {}});
  }

  std::vector<float> Product(NmMatrix& matrix) const {
    std::vector<float> y(size_t{kRows} * kColumns);
    EXPECT_THAT(matrix.Multiply(x_.view(), {y.data(), {kRows, kColumns}}),
                IsOk());
    return y;
  }

  std::vector<float> ProductOnOneThread() const {
    NmMatrix matrix = Create({}).value();
    return Product(matrix);
  }

  std::mt19937 random_{1};
  const Sparse sparse_{Random(DType::kFloat16, {kRows, kCols}, random_),
                       RandomMask({kRows, kCols}, random_)};
  const OwnedTensor x_ = Random(DType::kBfloat16, {kCols, kColumns}, random_);
};

TEST_F(NmThreadsTest, AnyNumberGivesTheBitsOfOne) {
  csrblocksparse::test::RequireThreads();
  csrblocksparse::test::ForEachIsa([&] {
    const std::vector<float> expected = ProductOnOneThread();
    for (const int threads : {2, 3, 6}) {
      NmSpmmOptions options;
      options.threads = threads;
      options.exact_threads = true;
      options.output_type = DType::kFloat32;
      NmMatrix matrix = Create(options).value();
      EXPECT_EQ(matrix.threads(), threads);
      // Successive calls sweep the weights in opposite directions.
      EXPECT_EQ(Product(matrix), expected);
      EXPECT_EQ(Product(matrix), expected);
      const OwnedTensor once = NmSpmm(sparse_.kept.view(), x_.view(),
                                      sparse_.metadata.view(), options)
                                   .value();
      EXPECT_THAT(once.values<float>(), testing::ElementsAreArray(expected));
    }
  });
}

TEST_F(NmThreadsTest, ASmallMatrixUsesOne) {
  EXPECT_EQ(Create({Device::kCpu, 8})->threads(), 1);
}

TEST_F(NmThreadsTest, ItBorrowsAPoolsWorkersOrRunsAlone) {
  csrblocksparse::test::RequireThreads();
  const std::vector<float> expected = ProductOnOneThread();
  WorkerPool pool = WorkerPool::Start({{}, {}}).value();
  EXPECT_THAT(Create({Device::kCpu, 4, true, &pool}), FailsWith("a pool of 3"));
  NmMatrix matrix = Create({Device::kCpu, 3, true, &pool}).value();
  EXPECT_EQ(Product(matrix), expected);
  const int64_t misses = pool.misses();
  pool.Stop();
  EXPECT_EQ(Product(matrix), expected);
  EXPECT_EQ(pool.misses(), misses + 1);
}

}  // namespace
}  // namespace sparse_matmul::test
