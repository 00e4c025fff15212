// run and bench with --device cuda, on the emulated GPU.

#include <sstream>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/files/read_file.h"
#include "layers/model/file/model_file.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/cuda/emulated_gpu.h"
#include "tests/support/temp_folder.h"
#include "tools/cli/command_line.h"
#include "tools/cli/sequence_files.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

using testing::HasSubstr;

class DeviceFlagTest : public testing::Test {
 protected:
  void SetUp() override {
    const Graph graph =
        Encoded(ThinnedToTwoFour(RecurrentGraph(8)), ElementType::kInt8);
    ASSERT_TRUE(WriteFile(model_, SerializeModel(graph).value()).ok());
    ASSERT_TRUE(
        WriteSequence(input_, {}, {{{3, 7}, RandomFloats(21, 0)}}).ok());
  }

  // What the command prints.
  static std::string Call(const std::vector<std::string>& words, int code = 0) {
    std::vector<const char*> argv = {"sparse-matmul"};
    for (const std::string& word : words) argv.push_back(word.c_str());
    std::ostringstream out;
    EXPECT_EQ(
        RunCommandLine(static_cast<int>(argv.size()), argv.data(), out, out),
        code)
        << out.str();
    return out.str();
  }

  std::string RunOn(const char* device, int code = 0) const {
    return Call(
        {"run", model_, "-i", input_, "-o", output_, "--device", device}, code);
  }

  EmulatedGpu gpu_;
  const TempFolder folder_;
  const std::string model_ = folder_.Write("m.smm", std::string());
  const std::string input_ = folder_.Write("x.npy", std::string());
  const std::string output_ = folder_.Write("y.npy", std::string());
};

TEST_F(DeviceFlagTest, RunWritesWhatItDoesOnTheCpu) {
  RunOn("cpu");
  EXPECT_EQ(gpu_.calls(), 0);
  const auto expected = ReadFile(output_, 1 << 20).value();
  folder_.Write("y.npy", std::string());
  RunOn("cuda");
  EXPECT_FALSE(gpu_.plans().empty());
  EXPECT_EQ(ReadFile(output_, 1 << 20).value(), expected);
}

TEST_F(DeviceFlagTest, AFailureLateInARunIsItsError) {
  RunOn("cuda");
  gpu_.FailAfter(gpu_.calls() - 2);
  EXPECT_THAT(RunOn("cuda", 1), HasSubstr("step 2: CUDA: injected error"));
}

TEST_F(DeviceFlagTest, BenchNamesTheDeviceAndReportsItsFailure) {
  RunOn("cuda");
  const int calls = gpu_.calls();
  const std::vector<std::string> bench = {"bench", model_, "--device", "cuda",
                                          "--json"};
  EXPECT_THAT(Call(bench), HasSubstr(R"("device":"cuda")"));
  gpu_.FailAfter(calls);
  EXPECT_THAT(Call(bench, 1), HasSubstr("injected error"));
}

}  // namespace
}  // namespace sparse_matmul::internal
