// Every public object that can be moved is left empty, and safe to call.

#include <cstdint>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/debug_print.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul::internal {
namespace {

// Moves `object` into another, and destroys that.
template <typename T>
void MoveFrom(T& object) {
  const T taker = std::move(object);
}

class MovedFromTest : public testing::Test {
 protected:
  Model model_ = LoadAs(RecurrentGraph(4), ElementType::kFloat32);
  const std::vector<float> input_ = RandomFloats(model_.input_size(), 1);
  std::vector<float> output_ = std::vector<float>(model_.output_size());
  std::vector<float> state_ = std::vector<float>(model_.state_size());
};

TEST_F(MovedFromTest, Model) {
  const Model copy = model_;
  MoveFrom(model_);
  EXPECT_TRUE(model_.inputs().empty());
  EXPECT_TRUE(model_.outputs().empty());
  EXPECT_EQ(model_.input_size(), 0);
  EXPECT_EQ(model_.output_size(), 0);
  EXPECT_EQ(model_.state_size(), 0);
  EXPECT_TRUE(absl::IsFailedPrecondition(model_.NewStream().status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(model_.NewBatch(2).status()));
  model_ = copy;
  EXPECT_TRUE(model_.NewStream().ok());
}

TEST_F(MovedFromTest, Stream) {
  Stream stream = model_.NewStream({2, true}).value();
  MoveFrom(stream);
  stream.Reset();
  for (const StepResult result :
       {stream.Step(input_, absl::MakeSpan(output_)), stream.Step({}, {}),
        stream.Run(input_, absl::MakeSpan(output_)),
        stream.SaveState(absl::MakeSpan(state_)), stream.RestoreState(state_)})
    EXPECT_EQ(result, StepResult::kWrongSize);
  EXPECT_EQ(stream.threads(), 0);
  EXPECT_TRUE(stream.device_status().ok());
  stream = model_.NewStream().value();
  EXPECT_EQ(stream.Step(input_, absl::MakeSpan(output_)), StepResult::kOk);
}

TEST_F(MovedFromTest, StreamBatch) {
  StreamBatch batch = model_.NewBatch(1).value();
  MoveFrom(batch);
  for (const StepResult result :
       {batch.Step(input_, absl::MakeSpan(output_)), batch.LastResult(0),
        batch.Reset(0), batch.SaveState(0, absl::MakeSpan(state_)),
        batch.RestoreState(0, state_)})
    EXPECT_EQ(result, StepResult::kWrongSize);
  EXPECT_EQ(batch.streams(), 0);
  EXPECT_EQ(batch.threads(), 0);
  EXPECT_TRUE(batch.device_status().ok());
}

TEST_F(MovedFromTest, WorkerPool) {
  WorkerPool pool = WorkerPool::Start({WorkerPlacement()}).value();
  MoveFrom(pool);
  pool.Serve();
  pool.Stop();
  EXPECT_EQ(pool.size(), 0);
  EXPECT_EQ(pool.misses(), 0);
  EXPECT_EQ(model_.NewStream({2, false, &pool}).value().threads(), 1);
  EXPECT_FALSE(model_.NewStream({2, true, &pool}).ok());
  EXPECT_TRUE(ShardedArray::Identity(pool, {0}, DType::kInt32).ok());
  EXPECT_FALSE(ShardedArray::Identity(pool, {1}, DType::kInt32).ok());
}

TEST_F(MovedFromTest, ShardedArray) {
  ShardedArray array =
      ShardedArray::ForThreads(1, DType::kInt32, {4}, FirstTouch::kCaller)
          .value();
  MoveFrom(array);
  EXPECT_TRUE(array.workers().empty());
  for (const absl::Status& status :
       {array.ForEach([](int /*shard*/) {}),
        array.Map(DType::kInt32, {1}, [](auto& /*in*/, auto& /*out*/) {})
            .status(),
        array.Gather().status(), array.Reshape({2, 2}).status(),
        array.Bitcast(DType::kFloat32).status()})
    EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
}

TEST_F(MovedFromTest, OwnedTensor) {
  OwnedTensor tensor = OwnedTensor::Zeros(DType::kFloat32, {2, 3}).value();
  MoveFrom(tensor);
  EXPECT_TRUE(tensor.values<float>().empty());
  tensor = OwnedTensor::Zeros(DType::kInt8, {5}).value();
  EXPECT_EQ(tensor.values<int8_t>().size(), 5);
}

TEST_F(MovedFromTest, NmMatrix) {
  const std::vector<int8_t> values(16, 1);
  const uint16_t metadata = 0x4444;
  NmMatrix matrix =
      NmMatrix::Create({values.data(), {1, 8}}, {&metadata, {1, 1}}).value();
  MoveFrom(matrix);
  EXPECT_EQ(matrix.rows(), 0);
  EXPECT_EQ(matrix.cols(), 0);
  EXPECT_EQ(matrix.threads(), 0);
  EXPECT_TRUE(absl::IsFailedPrecondition(
      matrix.Multiply({values.data(), {16}}, {output_.data(), {1}})));
}

TEST_F(MovedFromTest, DebugLog) {
  DebugLog log = DebugLog::Start().value();
  MoveFrom(log);
  EXPECT_EQ(log.Flush(), 0);
}

TEST_F(MovedFromTest, TheMatricesOfALayer) {
  using Csr = csrblocksparse::CsrBlockSparseMatrix<float, float>;
  csrblocksparse::MaskedSparseMatrix<float> masked(8, 8, 0.5F);
  Csr csr(masked);
  MoveFrom(masked);
  MoveFrom(csr);
  for (const Csr& matrix : {Csr(masked), csr}) {
    const csrblocksparse::SparseLinearLayer<float, float> layer(
        matrix, csrblocksparse::CacheAlignedVector<float>(matrix.rows()));
    EXPECT_EQ(layer.rows(), 0);
    EXPECT_EQ(layer.cols(), 0);
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
