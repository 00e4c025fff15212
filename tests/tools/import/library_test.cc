// The import library, as an app calls it. tests/tools/cli has the formats.

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/c_import.h"
#include "sparse_matmul/import.h"
#include "tests/tools/import/onnx/wire.h"

namespace sparse_matmul {
namespace {

using internal::wire::SpanOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// Two impulse responses: 2, and 1 then 0.5.
const std::string& Container() {
  static const std::string kText = R"({
  "version": "0.7.0", "architecture": "SlimmableContainer", "sample_rate": 44100,
  "metadata": {"loudness": -18.5, "name": "Cab"},
  "config": {"submodels": [
    {"max_value": 0.5, "model": {"version": "0.5.4", "architecture": "Linear",
      "config": {"receptive_field": 1, "bias": false}, "weights": [2]}},
    {"max_value": 1, "model": {"version": "0.5.4", "architecture": "Linear",
      "config": {"receptive_field": 2, "bias": false}, "weights": [1, 0.5]}}]}})";
  return kText;
}

std::array<float, 3> ImpulseResponse(const Model& model) {
  std::array<float, 3> samples = {1, 0, 0};
  EXPECT_EQ(model.NewStream()->Run(samples, absl::MakeSpan(samples)),
            StepResult::kOk);
  return samples;
}

TEST(ImportLibraryTest, ReadsBytesWithTheirQualityNotesAndMetadata) {
  const ImportedModel best = ImportModel(SpanOf(Container())).value();
  EXPECT_THAT(ImpulseResponse(best.model), ElementsAre(1, 0.5, 0));
  EXPECT_THAT(best.notes, ElementsAre(HasSubstr("size 2 of the 2")));
  EXPECT_EQ(best.model.sample_rate(), 44100);
  EXPECT_EQ(best.model.FindMetadata("loudness")->number, -18.5);
  EXPECT_EQ(best.model.FindMetadata("name")->text, "Cab");
  EXPECT_EQ(best.model.FindMetadata("gain"), nullptr);
  EXPECT_THAT(ImpulseResponse(ImportModel(SpanOf(Container()), {0})->model),
              ElementsAre(2, 0, 0));
  EXPECT_THAT(ImportModel(SpanOf(Container()), {NAN}).status().ToString(),
              HasSubstr("from 0 to 1"));
}

TEST(ImportLibraryTest, ReadsOnnxAndOurOwnFiles) {
  const std::string tests = TESTS_DIR;
  for (const char* path :
       {"/tools/import/frameworks/testdata/torch_lstm/dynamo.onnx",
        "/layers/model/testdata/format_1.smm"}) {
    const absl::StatusOr<ImportedModel> imported = ImportModel(tests + path);
    ASSERT_TRUE(imported.ok()) << imported.status();
    EXPECT_GT(imported->model.state_size(), 0);
    EXPECT_EQ(imported->model.sample_rate(), 0);
  }
  EXPECT_THAT(ImportModel(tests + "/CMakeLists.txt").status().ToString(),
              HasSubstr(tests + "/CMakeLists.txt: not a .nam"));
  EXPECT_TRUE(absl::IsNotFound(ImportModel(tests + "/absent.nam").status()));
  EXPECT_EQ(ImportModel(SpanOf("")).status().message(), "it is empty");
}

TEST(ImportLibraryTest, ServesC) {
  const std::string& text = Container();
  smm_model* model = nullptr;
  std::array<char, 200> message = {};
  ASSERT_EQ(smm_model_import_from_memory(text.data(), text.size(), 1, &model,
                                         message.data(), message.size()),
            SMM_OK);
  EXPECT_THAT(message.data(), HasSubstr("size 2 of the 2"));
  EXPECT_EQ(smm_model_sample_rate(model), 44100);
  ASSERT_EQ(smm_model_metadata_count(model), 3);
  smm_metadata entry = {};
  ASSERT_EQ(smm_model_find_metadata(model, "loudness", &entry), SMM_OK);
  EXPECT_EQ(entry.number, -18.5);
  ASSERT_EQ(smm_model_metadata(model, 1, &entry), SMM_OK);
  EXPECT_STREQ(entry.text, "Cab");
  EXPECT_TRUE(std::isnan(entry.number));
  EXPECT_EQ(smm_model_metadata(model, 3, &entry), SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_model_find_metadata(model, nullptr, &entry),
            SMM_INVALID_ARGUMENT);
  smm_model_destroy(model);

  EXPECT_EQ(
      smm_model_import("absent.nam", 1, &model, message.data(), message.size()),
      SMM_LOAD_FAILED);
  EXPECT_THAT(message.data(), StartsWith("absent.nam: "));
  EXPECT_EQ(model, nullptr);
  EXPECT_EQ(smm_model_import("absent.nam", 2, &model, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_model_import(nullptr, 1, &model, nullptr, 0),
            SMM_INVALID_ARGUMENT);
}

TEST(ImportLibraryTest, ThreadsMayImportAtOnceAndNothingIsPrinted) {
  testing::internal::CaptureStderr();
  const auto import = [] {
    EXPECT_TRUE(ImportModel(SpanOf(Container())).ok());
    EXPECT_FALSE(ImportModel(SpanOf(Container().substr(0, 99))).ok());
  };
  std::thread other(import);
  import();
  other.join();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace sparse_matmul
