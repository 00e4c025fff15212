#include "sparse_matmul/c_api.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph.h"
#include "tests/layers/model/format_1_graph.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

using ::csrblocksparse::test::AllocationsOnThisThread;
using ::csrblocksparse::test::FailAllocationOnThisThread;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::StrEq;

// total += x * gain, from {10, 20}. The outputs are total and x * gain.
std::vector<uint8_t> AccumulatorFile() {
  Graph graph;
  graph.value_sizes = {2, 1, 2, 2, 2};
  graph.inputs = {{"x", 0}, {"gain", 1}};
  graph.outputs = {{"total", 4}, {"scaled", 3}};
  graph.states = {{"sum", 2, 4, {10, 20}}};
  graph.nodes = {{"scale", {0, 1}, {3}, Binary{BinaryFunction::kMultiply}},
                 {"add", {2, 3}, {4}, Binary{BinaryFunction::kAdd}}};
  return SerializeModel(graph).value();
}

class CApiTest : public testing::Test {
 protected:
  using Output = std::array<float, 4>;
  static constexpr std::array<float, 3> kInput = {1, 2, 3};

  void SetUp() override {
    const std::vector<uint8_t> file = AccumulatorFile();
    ASSERT_EQ(smm_model_load_from_memory(file.data(), file.size(), &model_,
                                         nullptr, 0),
              SMM_OK);
    ASSERT_EQ(smm_stream_create(model_, 1, &stream_, nullptr, 0), SMM_OK);
  }

  void TearDown() override {
    smm_stream_destroy(stream_);
    smm_model_destroy(model_);
  }

  static Output Step(smm_stream* stream) {
    Output output{};
    EXPECT_EQ(smm_stream_step(stream, kInput.data(), 3, output.data(), 4),
              SMM_OK);
    return output;
  }

  smm_model* model_ = nullptr;
  smm_stream* stream_ = nullptr;
  std::array<char, 256> message_ = {'?'};
};

TEST_F(CApiTest, DescribesTheModel) {
  EXPECT_EQ(smm_model_input_size(model_), 3);
  EXPECT_EQ(smm_model_output_size(model_), 4);
  EXPECT_EQ(smm_model_state_size(model_), 2);
  EXPECT_EQ(smm_model_input_count(model_), 2);
  EXPECT_EQ(smm_model_output_count(model_), 2);
  EXPECT_EQ(smm_stream_threads(stream_), 1);

  smm_port port{};
  ASSERT_EQ(smm_model_input(model_, 0, &port), SMM_OK);
  EXPECT_THAT(port, FieldsAre(StrEq("x"), 2, 0));
  ASSERT_EQ(smm_model_find_input(model_, "gain", &port), SMM_OK);
  EXPECT_THAT(port, FieldsAre(StrEq("gain"), 1, 2));
  ASSERT_EQ(smm_model_output(model_, 1, &port), SMM_OK);
  EXPECT_THAT(port, FieldsAre(StrEq("scaled"), 2, 2));
  ASSERT_EQ(smm_model_find_output(model_, "total", &port), SMM_OK);

  EXPECT_EQ(smm_model_input(model_, 2, &port), SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_model_find_output(model_, "x", &port), SMM_INVALID_ARGUMENT);
  EXPECT_THAT(port, FieldsAre(StrEq("total"), 2, 0));
}

TEST_F(CApiTest, CarriesStateUntilReset) {
  EXPECT_THAT(Step(stream_), ElementsAre(13, 26, 3, 6));
  EXPECT_THAT(Step(stream_), ElementsAre(16, 32, 3, 6));
  EXPECT_EQ(smm_stream_reset(stream_), SMM_OK);
  EXPECT_THAT(Step(stream_), ElementsAre(13, 26, 3, 6));
}

TEST_F(CApiTest, RunsManyStepsOrNone) {
  const std::array<float, 6> inputs = {1, 2, 3, 4, 5, -1};
  std::array<float, 8> outputs{};
  EXPECT_EQ(smm_stream_run(stream_, nullptr, 0, nullptr, 0), SMM_OK);
  EXPECT_EQ(smm_stream_run(stream_, inputs.data(), 6, outputs.data(), 8),
            SMM_OK);
  EXPECT_THAT(outputs, ElementsAre(13, 26, 3, 6, 9, 21, -4, -5));
}

TEST_F(CApiTest, AnotherStreamCarriesOnFromASavedState) {
  Step(stream_);
  std::array<float, 2> state{};
  ASSERT_EQ(smm_stream_save_state(stream_, state.data(), 2), SMM_OK);

  smm_stream* other = nullptr;
  ASSERT_EQ(smm_stream_create(model_, 2, &other, nullptr, 0), SMM_OK);
  EXPECT_EQ(smm_stream_restore_state(other, state.data(), 2), SMM_OK);
  EXPECT_THAT(Step(other), ElementsAre(16, 32, 3, 6));
  smm_stream_destroy(other);
}

TEST_F(CApiTest, AStreamOutlivesItsModel) {
  smm_model_destroy(model_);
  model_ = nullptr;
  EXPECT_THAT(Step(stream_), ElementsAre(13, 26, 3, 6));
}

TEST_F(CApiTest, LoadsAFile) {
  const TempFolder folder;
  smm_model* model = nullptr;
  EXPECT_EQ(smm_model_load(folder.Write("m.smm", AccumulatorFile()).c_str(),
                           &model, message_.data(), message_.size()),
            SMM_OK);
  EXPECT_STREQ(message_.data(), "");
  EXPECT_EQ(smm_model_input_size(model), 3);
  smm_model_destroy(model);
}

TEST_F(CApiTest, AFailureGivesItsCauseAndANullHandle) {
  const TempFolder folder;
  const std::string missing = folder.Path("missing.smm");
  smm_model* model = model_;
  EXPECT_EQ(
      smm_model_load(missing.c_str(), &model, message_.data(), message_.size()),
      SMM_LOAD_FAILED);
  EXPECT_THAT(message_.data(), StartsWith(missing + ": No such file"));
  EXPECT_EQ(model, nullptr);

  const std::vector<uint8_t> file = AccumulatorFile();
  EXPECT_EQ(smm_model_load_from_memory(file.data(), file.size() / 2, &model,
                                       message_.data(), message_.size()),
            SMM_LOAD_FAILED);
  EXPECT_THAT(message_.data(), HasSubstr("truncated"));

  smm_stream* stream = stream_;
  EXPECT_EQ(
      smm_stream_create(model_, -3, &stream, message_.data(), message_.size()),
      SMM_INVALID_ARGUMENT);
  EXPECT_THAT(message_.data(), HasSubstr("threads, not -3"));
  EXPECT_EQ(stream, nullptr);
}

TEST_F(CApiTest, CutsAMessageToFit) {
  smm_model* model = nullptr;
  std::string buffer = "??????";
  smm_model_load("missing.smm", &model, buffer.data(), 0);
  EXPECT_EQ(buffer, "??????");
  smm_model_load("missing.smm", &model, buffer.data(), 4);
  EXPECT_THAT(buffer, ElementsAre('m', 'i', 's', '\0', '?', '?'));
  EXPECT_EQ(smm_model_load("missing.smm", &model, nullptr, 4), SMM_LOAD_FAILED);
}

TEST_F(CApiTest, RefusesNullPointers) {
  smm_model* model = nullptr;
  smm_stream* stream = nullptr;
  smm_port port{};
  Output floats{};
  float* data = floats.data();
  const std::array statuses = {
      smm_model_load(nullptr, &model, nullptr, 0),
      smm_model_load("m.smm", nullptr, nullptr, 0),
      smm_model_load_from_memory(nullptr, 1, &model, nullptr, 0),
      smm_model_load_from_memory(data, 1, nullptr, nullptr, 0),
      smm_model_input(nullptr, 0, &port),
      smm_model_output(model_, 0, nullptr),
      smm_model_find_input(model_, nullptr, &port),
      smm_model_find_input(model_, "x", nullptr),
      smm_model_find_output(nullptr, "total", &port),
      smm_stream_create(nullptr, 1, &stream, nullptr, 0),
      smm_stream_create(model_, 1, nullptr, nullptr, 0),
      smm_stream_step(nullptr, data, 3, data, 4),
      smm_stream_step(stream_, nullptr, 3, data, 4),
      smm_stream_step(stream_, data, 3, nullptr, 4),
      smm_stream_run(nullptr, data, 3, data, 4),
      smm_stream_run(stream_, nullptr, 3, data, 4),
      smm_stream_run(stream_, data, 3, nullptr, 4),
      smm_stream_reset(nullptr),
      smm_stream_save_state(nullptr, data, 2),
      smm_stream_save_state(stream_, nullptr, 2),
      smm_stream_restore_state(nullptr, data, 2),
      smm_stream_restore_state(stream_, nullptr, 2)};
  EXPECT_THAT(statuses, testing::Each(SMM_INVALID_ARGUMENT));

  const std::array sizes = {
      smm_model_input_size(nullptr), smm_model_output_size(nullptr),
      smm_model_state_size(nullptr), smm_model_input_count(nullptr),
      smm_model_output_count(nullptr)};
  EXPECT_THAT(sizes, testing::Each(0));
  EXPECT_EQ(smm_stream_threads(nullptr), 0);
  EXPECT_EQ(smm_model_load_from_memory(nullptr, 0, &model, nullptr, 0),
            SMM_LOAD_FAILED);
}

TEST_F(CApiTest, SteppingNeverAllocatesEvenWhenItFails) {
  const std::array<float, 3> nan = {NAN, 0, 1};
  Output output{};
  float* out = output.data();
  const int64_t before = AllocationsOnThisThread();
  const std::array statuses = {
      smm_stream_step(stream_, kInput.data(), 3, out, 4),
      smm_stream_step(stream_, kInput.data(), 2, out, 4),
      smm_stream_run(stream_, kInput.data(), 3, out, 3),
      smm_stream_save_state(stream_, out, 3),
      smm_stream_restore_state(stream_, out, 1),
      smm_stream_restore_state(stream_, nan.data(), 2),
      smm_stream_step(stream_, nan.data(), 3, out, 4),
      smm_stream_run(stream_, nan.data(), 3, out, 4),
      smm_stream_step(stream_, nullptr, 3, out, 4),
      smm_stream_reset(stream_)};
  EXPECT_EQ(AllocationsOnThisThread(), before);
  EXPECT_THAT(
      statuses,
      ElementsAre(SMM_OK, SMM_WRONG_SIZE, SMM_WRONG_SIZE, SMM_WRONG_SIZE,
                  SMM_WRONG_SIZE, SMM_NOT_FINITE, SMM_NOT_FINITE,
                  SMM_NOT_FINITE, SMM_INVALID_ARGUMENT, SMM_OK));
  EXPECT_THAT(Step(stream_), ElementsAre(13, 26, 3, 6));
}

TEST_F(CApiTest, ReportsAFailureOfAnyAllocation) {
  const std::vector<uint8_t> file = SerializeModel(Format1Graph()).value();
  for (int64_t nth = 1;; ++nth) {
    smm_model* model = nullptr;
    smm_stream* stream = nullptr;
    const int64_t failing = AllocationsOnThisThread() + nth;
    FailAllocationOnThisThread(failing);
    smm_status status = smm_model_load_from_memory(
        file.data(), file.size(), &model, message_.data(), message_.size());
    if (status == SMM_OK) {
      status = smm_stream_create(model, 1, &stream, message_.data(),
                                 message_.size());
    }
    const bool reached = AllocationsOnThisThread() >= failing;
    FailAllocationOnThisThread(0);
    smm_stream_destroy(stream);
    smm_model_destroy(model);

    if (!reached) {
      EXPECT_EQ(status, SMM_OK);
      EXPECT_GT(nth, 1);
      break;
    }
    // Some standard algorithms make do without the memory.
    if (status == SMM_OK) continue;
    ASSERT_EQ(status, SMM_OUT_OF_RESOURCES) << "allocation " << nth;
    ASSERT_STREQ(message_.data(), "out of memory");
  }
}

TEST(CApiStatusTest, EachHasItsOwnMessage) {
  EXPECT_STREQ(smm_status_message(SMM_OK), "success");
  for (int a = SMM_OK; a <= SMM_INTERNAL_ERROR + 1; ++a) {
    for (int b = SMM_OK; b < a; ++b) {
      EXPECT_STRNE(smm_status_message(static_cast<smm_status>(a)),
                   smm_status_message(static_cast<smm_status>(b)));
    }
  }
}

TEST_F(CApiTest, ABatchKeepsItsStreamsApartAndNeverAllocates) {
  smm_batch* batch = nullptr;
  ASSERT_EQ(smm_batch_create(model_, 2, 1, nullptr, &batch, nullptr, 0),
            SMM_OK);
  EXPECT_EQ(smm_batch_streams(batch), 2);
  EXPECT_EQ(smm_batch_threads(batch), 1);
  const std::array<float, 6> poisoned = {1, 2, 3, NAN, 0, 1};
  const std::array<float, 6> clean = {1, 2, 3, 4, 5, 2};
  std::array<float, 8> outputs{};
  std::array<float, 2> state{};

  const int64_t allocations = AllocationsOnThisThread();
  EXPECT_EQ(smm_batch_step(batch, poisoned.data(), 6, outputs.data(), 8),
            SMM_NOT_FINITE);
  EXPECT_EQ(smm_batch_last_result(batch, 0), SMM_OK);
  EXPECT_EQ(smm_batch_last_result(batch, 1), SMM_NOT_FINITE);
  EXPECT_EQ(smm_batch_save_state(batch, 0, state.data(), 2), SMM_OK);
  EXPECT_EQ(smm_batch_restore_state(batch, 1, state.data(), 2), SMM_OK);
  EXPECT_EQ(smm_batch_reset(batch, 0), SMM_OK);
  EXPECT_EQ(smm_batch_step(batch, clean.data(), 6, outputs.data(), 8), SMM_OK);
  EXPECT_EQ(AllocationsOnThisThread(), allocations);
  EXPECT_THAT(outputs, ElementsAre(13, 26, 3, 6, 21, 36, 8, 10));
  smm_batch_destroy(batch);
}

TEST_F(CApiTest, ABatchRefusesBadArguments) {
  smm_batch* batch = nullptr;
  EXPECT_EQ(smm_batch_create(model_, 0, 1, nullptr, &batch, message_.data(),
                             message_.size()),
            SMM_INVALID_ARGUMENT);
  EXPECT_THAT(message_.data(), HasSubstr("streams, not 0"));
  EXPECT_EQ(smm_batch_create(nullptr, 2, 1, nullptr, &batch, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_batch_streams(nullptr), 0);
  EXPECT_EQ(smm_batch_threads(nullptr), 0);
  EXPECT_EQ(smm_batch_step(nullptr, nullptr, 0, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_batch_reset(nullptr, 0), SMM_INVALID_ARGUMENT);
  smm_batch_destroy(nullptr);

  ASSERT_EQ(smm_batch_create(model_, 2, 1, nullptr, &batch, nullptr, 0),
            SMM_OK);
  Output floats{};
  EXPECT_EQ(smm_batch_step(batch, kInput.data(), 3, floats.data(), 4),
            SMM_WRONG_SIZE);
  EXPECT_EQ(smm_batch_step(batch, nullptr, 6, nullptr, 8),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_batch_save_state(batch, 0, floats.data(), 4), SMM_WRONG_SIZE);
  for (const int stream : {-1, 2}) {
    EXPECT_EQ(smm_batch_last_result(batch, stream), SMM_INVALID_ARGUMENT);
    EXPECT_EQ(smm_batch_reset(batch, stream), SMM_INVALID_ARGUMENT);
    EXPECT_EQ(smm_batch_save_state(batch, stream, floats.data(), 2),
              SMM_INVALID_ARGUMENT);
    EXPECT_EQ(smm_batch_restore_state(batch, stream, floats.data(), 2),
              SMM_INVALID_ARGUMENT);
  }
  smm_batch_destroy(batch);
}

}  // namespace
}  // namespace sparse_matmul::internal
