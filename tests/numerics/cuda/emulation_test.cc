// The emulation stands in for a GPU, so it must catch what would break on one.

#include <cstdint>
#include <functional>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/cuda/emulated_ptx.h"
#include "tests/support/cuda/grid.h"
#include "tests/support/cuda/sparse_mma.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal::emulation {
namespace {

using Ptx = EmulatedPtx;

class CudaEmulationTest : public testing::Test {
 protected:
  // One cluster of two blocks, with 16 bytes of shared memory for each thread.
  absl::Status Launch(const std::function<void()>& kernel) {
    return RunGrid({2, 2, 64, 64 * 16}, memory_, [&kernel] {
      Ptx::WaitForPreviousKernel();
      kernel();
    });
  }

  static uint32_t Mine() { return Ptx::SharedBase() + Ptx::Thread() * 16; }
  static uint32_t Anothers() {
    return Ptx::SharedBase() + (Ptx::Thread() ^ 32) * 16;
  }

  void CopyMine() const {
    Ptx::CopyChunk(Mine(), global_);
    Ptx::CommitCopies();
  }

  GlobalMemory memory_;
  uint64_t global_ = reinterpret_cast<uintptr_t>(memory_.Allocate(24));
};

TEST_F(CudaEmulationTest, ACopyNeedsAWaitAndThenABarrier) {
  const auto run = [this](bool wait, bool sync) {
    return Launch([&] {
      CopyMine();
      Ptx::WaitForCopies<1>();
      if (wait) Ptx::WaitForCopies<0>();
      if (sync) Ptx::SyncBlock();
      Ptx::LoadMatrices(Mine());
      if (sync) Ptx::LoadShared(Anothers());
      if (!sync) Ptx::StoreShared(Anothers(), 0);
    });
  };
  EXPECT_THAT(run(true, true), IsOk());
  EXPECT_THAT(run(false, true), FailsWith("races with a copy in flight"));
  EXPECT_THAT(run(true, false), FailsWith("a store races with a store"));
}

TEST_F(CudaEmulationTest, SharingAWordNeedsABarrierEachWay) {
  const auto run = [this](bool before, bool after) {
    return Launch([&] {
      Ptx::StoreShared(Mine(), 1);
      Ptx::SyncBlock();
      Ptx::StoreShared(Mine(), 2);
      if (before) Ptx::SyncBlock();
      Ptx::LoadShared(Anothers());
      if (after) Ptx::SyncBlock();
      Ptx::StoreShared(Mine(), 3);
    });
  };
  EXPECT_THAT(run(true, true), IsOk());
  EXPECT_THAT(run(false, true), FailsWith("races"));
  EXPECT_THAT(run(true, false), FailsWith("races"));
}

TEST_F(CudaEmulationTest, AnotherBlocksMemoryNeedsClusterBarriers) {
  const auto run = [this](void (*before)(), bool after) {
    return Launch([&] {
      CopyMine();
      Ptx::WaitForCopies<0>();
      before();
      Ptx::LoadClusterQuad(Mine(), Ptx::Block() ^ 1);
      if (after) Ptx::MeetCluster();
    });
  };
  EXPECT_THAT(run(Ptx::SyncCluster, true), IsOk());
  EXPECT_THAT(run(Ptx::MeetCluster, true), FailsWith("remote load races"));
  EXPECT_THAT(run(Ptx::SyncCluster, false), FailsWith("a block may end"));
}

TEST_F(CudaEmulationTest, ChecksBoundsAndAlignment) {
  EXPECT_THAT(Launch([&] { Ptx::LoadWord(global_ + 20); }), IsOk());
  EXPECT_THAT(Launch([&] { Ptx::LoadByte(global_ - 1); }),
              FailsWith("outside every allocation"));
  EXPECT_THAT(Launch([&] { Ptx::CopyChunk(Mine(), global_ + 16); }),
              FailsWith("outside every allocation"));
  EXPECT_THAT(Launch([&] { Ptx::StorePair(global_ + 4, 0, 0); }),
              FailsWith("misaligned"));
  EXPECT_THAT(Launch([] { Ptx::LoadMatrices(Mine() + 8); }),
              FailsWith("misaligned"));
  EXPECT_THAT(Launch([] { Ptx::StoreShared(Mine() + 16, 0); }),
              FailsWith("outside shared memory"));
  EXPECT_THAT(Launch([] { Ptx::LoadShared(Mine()); }),
              FailsWith("nothing has written"));
}

TEST_F(CudaEmulationTest, FindsAMissedBarrierAndAMissedWait) {
  EXPECT_THAT(Launch([] {
                if (Ptx::Thread() != 5) Ptx::SyncBlock();
              }),
              FailsWith("never reach a barrier"));
  EXPECT_THAT(Launch([&] { CopyMine(); }), FailsWith("with a copy in flight"));
  EXPECT_THAT(RunGrid({}, memory_, [&] { Ptx::LoadWord(global_); }),
              FailsWith("races with the previous kernel"));
}

WarpOperands Zeros() {
  WarpOperands warp = {};
  for (MmaOperands& lane : warp) lane.metadata = 0x44444444;
  return warp;
}

// Each of these has one product, A[9][k] * B[k][3]. Lane 5 holds its result.
TEST(CudaSparseMmaTest, PlacesA16BitElement) {
  for (const int selector : {0, 1}) {
    WarpOperands warp = Zeros();
    // k is 27: position 3 of chunk 6, whose second kept element it is.
    warp[4 + 2].a[3] = 0x4000U << 16;  // 2
    warp[4 + 2 * selector + 1].metadata = 0x4C444444;
    warp[12 + 1].b[3] = 0x4040U << 16;  // 3
    ASSERT_TRUE(RunSparseMma(DType::kBfloat16, selector, warp));
    EXPECT_EQ(Ptx::Float(warp[5].c[3]), 6);
  }
}

TEST(CudaSparseMmaTest, PlacesAnInt8Element) {
  WarpOperands warp = Zeros();
  // k is 46: position 2 of chunk 11, whose first kept element it is.
  warp[4 + 1].a[3] = 0xFEU << 16;  // -2
  warp[4 + 3].metadata = 0x4444E444;
  warp[12 + 3].b[2] = 3U << 16;
  ASSERT_TRUE(RunSparseMma(DType::kInt8, 0, warp));
  EXPECT_EQ(static_cast<int32_t>(warp[5].c[3]), -6);
}

TEST(CudaSparseMmaTest, RefusesUnorderedMetadataInTheSelectedLanes) {
  WarpOperands warp = Zeros();
  warp[2].metadata = 0x44414444;
  EXPECT_TRUE(RunSparseMma(DType::kFloat16, 0, warp));
  EXPECT_FALSE(RunSparseMma(DType::kFloat16, 1, warp));
  EXPECT_FALSE(RunSparseMma(DType::kInt8, 0, warp));
  warp = Zeros();
  EXPECT_FALSE(RunSparseMma(DType::kInt8, 1, warp));
}

}  // namespace
}  // namespace sparse_matmul::internal::emulation
