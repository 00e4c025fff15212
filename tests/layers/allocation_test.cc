// What a real-time thread calls never allocates, not even the first time.

#include <cstdint>
#include <random>

#include "gtest/gtest.h"
#include "sparse_matmul/sparse_matmul.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/isas.h"
#include "tests/support/threads.h"

namespace csrblocksparse::test {
namespace {

template <typename Function>
int64_t AllocationsIn(Function function) {
  const int64_t before = AllocationsOnThisThread();
  function();
  return AllocationsOnThisThread() - before;
}

template <typename T>
void ExpectNoAllocation(int workers, bool sliced) {
  constexpr int kSize = 96;
  constexpr int kColumns = 12;
  auto original = CreateRandomLayer<T, T>(kSize, kSize, 0.7F, 4, 4);
  original.PrepareForThreads(workers);
  if (sliced) original.SliceForThreads(original.split_points());
  const SparseLinearLayer<T, T> copy = original;
  const FatCacheAlignedVector<T> inputs(kSize, kColumns);
  FatCacheAlignedVector<T> outputs(kSize, kColumns);

  LaunchOnThreadsWithBarrier(workers, [&](SpinBarrier* barrier, int tid) {
    const auto multiply = [&](const SparseLinearLayer<T, T>& layer) {
      layer.MatVec(inputs, true, tid, /*replicas=*/2, kSize, &outputs, barrier);
      for (int columns = 1; columns <= kColumns; ++columns) {
        MutableVectorView<T> out(outputs.data(), kSize, columns);
        layer.SpMM_bias(VectorView<T>(inputs.data(), kSize, columns), &out,
                        false, tid, barrier);
      }
    };
    EXPECT_EQ(AllocationsIn([&] { multiply(original); }), 0);
    EXPECT_EQ(AllocationsIn([&] { multiply(copy); }), 0);
  });
}

void ExpectNoAllocationInAnyType(int workers, bool sliced) {
  ForEachIsa([&] {
    ExpectNoAllocation<float>(workers, sliced);
    ExpectNoAllocation<bfloat16>(workers, sliced);
    ExpectNoAllocation<fixed16<4>>(workers, sliced);
  });
}

TEST(LayerAllocationTest, TheCounterSeesPlainAndAlignedAllocations) {
  EXPECT_GT(AllocationsIn([] { return sparse_matmul::UsableIsas(); }), 0);
  CacheAlignedVector<float> buffer;
  EXPECT_EQ(AllocationsIn([&] { buffer = CacheAlignedVector<float>(8); }), 1);
  EXPECT_NE(buffer.data(), nullptr);
}

TEST(LayerAllocationTest, NoneOnOneThread) {
  ExpectNoAllocationInAnyType(1, /*sliced=*/false);
}

TEST(LayerAllocationTest, NoneWithBarriers) {
  csrblocksparse::test::RequireThreads();
  ExpectNoAllocationInAnyType(3, /*sliced=*/false);
}

TEST(LayerAllocationTest, NoneWhenSliced) {
  csrblocksparse::test::RequireThreads();
  ExpectNoAllocationInAnyType(3, /*sliced=*/true);
}

TEST(LayerAllocationTest, NoneInGatesSumsSamplingOrLocks) {
  const GruGates<float, float> gates;
  CacheAlignedVector<float> terms(30);
  CacheAlignedVector<float> state(10);
  ProducerConsumer lock(1, 1);
  std::minstd_rand generator(1);
  const auto step = [&] {
    detail::SumVectors(0, 30, terms.data(), terms.data(), terms.data());
    gates.GruWithARInput(0, 10, 10, terms.data(), terms.data(), state.data());
    lock.produce();
    lock.consume();
    state.ScalarSample(1, &generator, &terms);
  };
  EXPECT_EQ(AllocationsIn(step), 0);
}

}  // namespace
}  // namespace csrblocksparse::test
