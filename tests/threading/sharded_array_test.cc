#include "sparse_matmul/threading/sharded_array.h"

#ifdef __linux__
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <set>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/platform/platform.h"
#include "sparse_matmul/threading/spin_barrier.h"
#include "tests/support/status_matchers.h"
#include "threading/worker_team.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::fp16;
using testing::Each;
using testing::ElementsAre;
using testing::ElementsAreArray;

std::vector<float> Ramp(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), -7.25F);
  return values;
}

template <typename T>
std::vector<float> Floats(const ShardedArray& array) {
  const OwnedTensor all = array.Gather().value();
  std::vector<float> floats;
  for (const T value : all.values<T>())
    floats.push_back(static_cast<float>(value));
  return floats;
}

class ShardedArrayTest : public testing::Test {
 protected:
  absl::StatusOr<ShardedArray> Zeros(ShardedArray::Workers workers,
                                     ShardedArray::Shape shape = {2}) const {
    return ShardedArray::Fill(pool_, workers, DType::kFloat32, shape, 0);
  }

  // The thread of each of the pool's workers, as a stream would find them.
  std::vector<std::thread::id> Threads() const {
    std::vector<std::thread::id> ids(6);
    const auto note = [&](int w) { ids[w] = std::this_thread::get_id(); };
    const auto team = WorkerTeam::Start(6, note, &pool_).value();
    const WorkerTeam::Turn turn(*team);
    team->Run();
    return ids;
  }

  WorkerPool pool_ = WorkerPool::Start(std::vector<WorkerPlacement>(5)).value();
  const std::vector<float> values_ = Ramp(72);
  const TensorView view_{values_.data(), {3, 6, 4}};
};

template <typename T>
class ShardedArrayTypeTest : public ShardedArrayTest {};
using Types = testing::Types<int32_t, fp16, float>;
TYPED_TEST_SUITE(ShardedArrayTypeTest, Types, );

TYPED_TEST(ShardedArrayTypeTest, Fills) {
  constexpr DType kType = DTypeOf<TypeParam>();
  for (const float value : {1.0F, 2.0F, -300.0F}) {
    const ShardedArray array =
        ShardedArray::Fill(this->pool_, {3, 1, 5}, kType, {4, 5}, value)
            .value();
    EXPECT_THAT(array.workers(), ElementsAre(3, 1, 5));
    EXPECT_EQ(array.type(), kType);
    EXPECT_THAT(array.Gather()->shape(), ElementsAre(3, 4, 5));
    EXPECT_EQ(Floats<TypeParam>(array), std::vector<float>(60, value));
  }
}

TYPED_TEST(ShardedArrayTypeTest, MakesAnIdentity) {
  constexpr DType kType = DTypeOf<TypeParam>();
  const ShardedArray array =
      ShardedArray::Identity(this->pool_, {1, 2, 5}, kType).value();
  EXPECT_THAT(array.workers(), ElementsAre(1, 2, 5));
  EXPECT_EQ(array.type(), kType);
  EXPECT_THAT(array.shard_shape(), ElementsAre(3));
  EXPECT_THAT(Floats<TypeParam>(array), ElementsAre(1, 0, 0, 0, 1, 0, 0, 0, 1));
}

TYPED_TEST(ShardedArrayTypeTest, PutsASliceOnEachWorker) {
  std::vector<TypeParam> values;
  for (const float value : {1, 2, 3, 4, 5, 6}) values.emplace_back(value);
  const ShardedArray array =
      ShardedArray::Put(this->pool_, {3, 0, 5}, {values.data(), {3, 2}})
          .value();
  EXPECT_EQ(static_cast<float>(array.values<TypeParam>(1)[1]), 4);
  EXPECT_THAT(Floats<TypeParam>(array), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(ShardedArrayTest, TheCallerAloneNeedsNoOtherThread) {
  const WorkerPool none = WorkerPool::ForAppThreads(0).value();
  EXPECT_EQ(
      Floats<float>(
          ShardedArray::Fill(none, {0}, DType::kFloat32, {4, 5}, 2).value()),
      std::vector<float>(20, 2));
}

TEST_F(ShardedArrayTest, PutsStridedScalarAndEmptyShards) {
  const float values[] = {0, 1, 2, 3, 4, 5};
  const auto put = [&](const TensorView& view) {
    return Floats<float>(ShardedArray::Put(pool_, {2, 1}, view).value());
  };
  EXPECT_THAT(put({values, {2, 3}, {1, 2}}), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(put({values + 4, {2, 2, 2}, {0, -4, 1}}),
              ElementsAre(4, 5, 0, 1, 4, 5, 0, 1));
  EXPECT_THAT(put({values, {2}}), ElementsAre(0, 1));
  EXPECT_THAT(put({DType::kFloat32, nullptr, {2, 0, 3}}), ElementsAre());
}

TEST_F(ShardedArrayTest, ReshapesWithoutACopy) {
  const ShardedArray array = ShardedArray::Put(pool_, {3, 4, 5}, view_).value();
  const ShardedArray reshaped = array.Reshape({3, 8}).value();
  EXPECT_THAT(reshaped.workers(), ElementsAre(3, 4, 5));
  EXPECT_EQ(reshaped.type(), DType::kFloat32);
  EXPECT_THAT(reshaped.Gather()->shape(), ElementsAre(3, 3, 8));
  EXPECT_EQ(Floats<float>(reshaped), values_);
  EXPECT_EQ(reshaped.shard(2).data(), array.shard(2).data());
  EXPECT_THAT(array.shard_shape(), ElementsAre(6, 4));
}

TEST_F(ShardedArrayTest, BitcastsWithoutACopy) {
  const ShardedArray array = ShardedArray::Put(pool_, {3, 4, 5}, view_).value();
  const ShardedArray bits = array.Bitcast(DType::kInt32).value();
  std::vector<int32_t> expected(values_.size());
  std::memcpy(expected.data(), values_.data(), values_.size() * sizeof(float));
  EXPECT_THAT(bits.workers(), ElementsAre(3, 4, 5));
  EXPECT_THAT(bits.shard_shape(), ElementsAre(6, 4));
  EXPECT_THAT(bits.Gather()->values<int32_t>(), ElementsAreArray(expected));
  EXPECT_EQ(bits.shard(2).data(), array.shard(2).data());

  const ShardedArray ones =
      ShardedArray::Fill(pool_, {1}, DType::kFloat16, {2}, 1).value();
  EXPECT_THAT(ones.Bitcast(DType::kUint16)->values<uint16_t>(0), Each(0x3C00));
}

TEST_F(ShardedArrayTest, RunsOnTheOwnersAndAllAtOnce) {
  const std::vector<std::thread::id> threads = Threads();
  std::vector<std::thread::id> seen(4);
  csrblocksparse::SpinBarrier barrier(4);
  EXPECT_THAT(Zeros({3, 1, 0, 5})->ForEach([&](int shard) {
    seen[shard] = std::this_thread::get_id();
    barrier.barrier();
  }),
              IsOk());
  EXPECT_THAT(seen, ElementsAre(threads[3], threads[1],
                                std::this_thread::get_id(), threads[5]));
}

TEST_F(ShardedArrayTest, MapsToAnotherTypeAndShapeOnTheSameWorkers) {
  const std::vector<std::thread::id> threads = Threads();
  const auto total_and_worker = [&](const TensorView& in,
                                    const MutableTensorView& out) {
    const auto* from = static_cast<const float*>(in.data());
    auto* to = static_cast<int32_t*>(out.mutable_data());
    to[0] = static_cast<int32_t>(std::accumulate(from, from + in.size(), 0.0F));
    while (threads[to[1]] != std::this_thread::get_id()) ++to[1];
  };
  const ShardedArray mapped = ShardedArray::Put(pool_, {3, 1, 5}, view_)
                                  ->Map(DType::kInt32, {2}, total_and_worker)
                                  .value();
  EXPECT_THAT(mapped.workers(), ElementsAre(3, 1, 5));
  EXPECT_THAT(Floats<int32_t>(mapped), ElementsAre(102, 3, 678, 1, 1254, 5));
}

TEST_F(ShardedArrayTest, ShardsShareNoLineAndOwnersShareNoPage) {
  const auto expect_apart = [](const ShardedArray& array, uintptr_t unit) {
    std::set<uintptr_t> starts;
    for (int i = 0; i < 3; ++i) {
      const auto start = reinterpret_cast<uintptr_t>(array.shard(i).data());
      EXPECT_EQ(start % unit, 0);
      starts.insert(start);
    }
    EXPECT_EQ(starts.size(), 3);
  };
  expect_apart(Zeros({3, 1, 5}, {1}).value(), internal::PageSize());
  expect_apart(
      ShardedArray::ForThreads(3, DType::kFloat16, {1}, FirstTouch::kCaller)
          .value(),
      64);
}

#ifdef __linux__
TEST_F(ShardedArrayTest, NoPageExistsUntilItsOwnerTouchesIt) {
  const int page = getpagesize();
  const ShardedArray array =
      ShardedArray::ForThreads(2, DType::kInt32, {page}, FirstTouch::kOwners)
          .value();
  const auto resident = [&](int shard) {
    std::vector<unsigned char> pages(sizeof(int32_t));
    EXPECT_EQ(mincore(array.shard(shard).mutable_data(), pages.size() * page,
                      pages.data()),
              0);
    return pages;
  };
  EXPECT_THAT(resident(1), Each(0));
  std::thread([&] { array.Touch(1); }).join();
  EXPECT_THAT(resident(0), Each(0));
  EXPECT_THAT(resident(1), Each(1));
}

TEST_F(ShardedArrayTest, TheOwnersTakeThePageFaults) {
  constexpr int64_t kPages = 256;
  const ShardedArray probe = Zeros({3, 1}).value();
  const auto faults = [&] {
    std::vector<int64_t> counts(2);
    EXPECT_THAT(probe.ForEach([&](int shard) {
      rusage usage{};
      getrusage(RUSAGE_THREAD, &usage);
      counts[shard] = usage.ru_minflt;
    }),
                IsOk());
    return counts;
  };
  const std::vector<int64_t> before = faults();
  const auto array = Zeros({1, 3}, {kPages, getpagesize() / 4});
  const std::vector<int64_t> after = faults();
  EXPECT_GE(after[0] - before[0], kPages);
  EXPECT_GE(after[1] - before[1], kPages);
}
#endif

TEST_F(ShardedArrayTest, RefusesBadWorkers) {
  EXPECT_THAT(Zeros({3, 1, 3}), FailsWith("worker 3 is listed twice"));
  EXPECT_THAT(Zeros({1, 6}), FailsWith("no worker 6, only 0 to 5"));
  EXPECT_THAT(Zeros({-1}), FailsWith("no worker -1"));
  EXPECT_THAT(Zeros({}), FailsWith("at least one worker"));
  for (const int threads : {0, 1025}) {
    EXPECT_THAT(ShardedArray::ForThreads(threads, DType::kInt32, {1},
                                         FirstTouch::kCaller),
                FailsWith("1 to 1024 shards"));
  }
}

TEST_F(ShardedArrayTest, RefusesBadSizes) {
  EXPECT_THAT(
      ShardedArray::Put(pool_, {1, 2}, view_),
      FailsWith("[3, 6, 4] need a first axis of one for each worker: 2"));
  EXPECT_THAT(ShardedArray::Put(pool_, {1}, {values_.data(), {}}),
              FailsWith("shape []"));
  const ShardedArray array = Zeros({1}, {6, 4}).value();
  EXPECT_THAT(array.Reshape({5, 5}), FailsWith("[6, 4] to [5, 5]"));
  EXPECT_THAT(array.Reshape({-6, -4}), FailsWith("negative"));
  EXPECT_THAT(array.Bitcast(DType::kFloat16), FailsWith("float32 and float16"));
  const char* most = sizeof(size_t) > 4 ? "4 GiB" : "2 GiB";
  EXPECT_THAT(Zeros({1}, {1 << 15, 1 << 15, 2}), FailsWith(most));
  EXPECT_THAT(Zeros({1}, {0, INT64_MAX, INT64_MAX}), FailsWith(most));
  EXPECT_THAT(Zeros({1}, std::vector<int64_t>(16, 1)), FailsWith("15 axes"));
}

TEST_F(ShardedArrayTest, RefusesAValueThatTheTypeCannotHold) {
  const auto fill = [&](DType type, double value) {
    return ShardedArray::Fill(pool_, {1}, type, {1}, value);
  };
  for (const double value : {0.5, 3e9, double{NAN}})
    EXPECT_THAT(fill(DType::kInt32, value), FailsWith("int32 cannot hold"));
  EXPECT_THAT(fill(DType::kFloat16, 7e4), FailsWith("cannot hold 70000"));
  EXPECT_THAT(fill(DType::kFloat32, 1e39), FailsWith("cannot hold"));
  EXPECT_THAT(fill(DType::kInt8, 1), FailsWith("not int8"));
  EXPECT_EQ(fill(DType::kInt32, INT32_MAX)->values<int32_t>(0)[0], INT32_MAX);
  EXPECT_THAT(Floats<fp16>(fill(DType::kFloat16, -INFINITY).value()),
              ElementsAre(-INFINITY));
}

TEST_F(ShardedArrayTest, NeverWaitsForOwnersThatAreNotToBeHad) {
  const WorkerPool late = WorkerPool::ForAppThreads(1).value();
  EXPECT_TRUE(absl::IsUnavailable(
      ShardedArray::Identity(late, {0, 1}, DType::kInt32).status()));
  EXPECT_EQ(late.misses(), 0);

  const auto never = [](int /*shard*/) { ADD_FAILURE(); };
  const ShardedArray array = Zeros({2}).value();
  EXPECT_THAT(array.ForEach([&](int /*shard*/) {
    EXPECT_THAT(array.ForEach(never), FailsWith("in use"));
  }),
              IsOk());
  pool_ = WorkerPool::ForAppThreads(0).value();
  EXPECT_THAT(array.ForEach(never), FailsWith("stopped"));
  EXPECT_THAT(Floats<float>(array), ElementsAre(0, 0));

  EXPECT_THAT(
      ShardedArray::ForThreads(2, DType::kInt32, {}, FirstTouch::kCaller)
          ->ForEach(never),
      FailsWith("not a pool's"));
}

}  // namespace
}  // namespace sparse_matmul::internal
