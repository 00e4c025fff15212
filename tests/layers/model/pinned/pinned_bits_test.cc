// A released file whose matrices are all integers gives the same bits for ever.
//
// Beside each NAME.smm in testdata, NAME.bits holds little-endian floats: the
// inputs of some steps, their outputs, and the state that is then saved.
// Release 0.1.0 wrote those of formats 1 to 3. All come from x86-64 Linux, and
// may never change.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "sparse_matmul/model.h"
#include "tests/support/isas.h"

namespace sparse_matmul {
namespace {

using Floats = std::vector<float>;

std::vector<uint32_t> Bits(absl::Span<const float> values) {
  std::vector<uint32_t> bits(values.size());
  for (size_t i = 0; i < bits.size(); ++i)
    std::memcpy(&bits[i], &values[i], sizeof(float));
  return bits;
}

std::vector<std::string> Names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(TESTDATA_DIR)) {
    if (entry.path().extension() == ".smm")
      names.push_back(entry.path().stem().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

class PinnedBitsTest : public testing::TestWithParam<std::string> {
 protected:
  PinnedBitsTest() {
    const std::string path = Path(".bits");
    Floats kept(std::filesystem::file_size(path) / sizeof(float));
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(kept.data()),
              static_cast<std::streamsize>(kept.size() * sizeof(float)));
    const Model model = Load();
    in_ = model.input_size();
    out_ = model.output_size();
    steps_ = (kept.size() - model.state_size()) / (in_ + out_);
    const float* outputs = kept.data() + steps_ * in_;
    const float* state = outputs + steps_ * out_;
    inputs_.assign(kept.cbegin(), kept.cbegin() + steps_ * in_);
    outputs_.assign(outputs, state);
    state_.assign(state, state + model.state_size());
  }

  static std::string Path(const char* extension) {
    return TESTDATA_DIR "/" + GetParam() + extension;
  }
  static Model Load() { return Model::Load(Path(".smm")).value(); }

  absl::Span<const float> InputsFrom(size_t step, size_t count) const {
    return absl::MakeSpan(inputs_).subspan(step * in_, count * in_);
  }

  // Runs the steps `block` at a time. A fresh stream takes over half way.
  void ExpectKeptBits(const Model& model, int threads, size_t block) const {
    SCOPED_TRACE(testing::Message() << threads << " threads, block " << block);
    StreamOptions options{threads};
    options.exact_threads = true;
    Stream stream = model.NewStream(options).value();
    Floats outputs(outputs_.size());
    Floats state(state_.size());
    for (size_t step = 0; step < steps_; step += block) {
      if (step == steps_ / 2) {
        ASSERT_EQ(stream.SaveState(absl::MakeSpan(state)), StepResult::kOk);
        stream = model.NewStream(options).value();
        ASSERT_EQ(stream.RestoreState(state), StepResult::kOk);
      }
      const auto call = block == 1 ? &Stream::Step : &Stream::Run;
      ASSERT_EQ((stream.*call)(
                    InputsFrom(step, block),
                    absl::MakeSpan(outputs).subspan(step * out_, block * out_)),
                StepResult::kOk);
    }
    EXPECT_EQ(Bits(outputs), Bits(outputs_));
    ASSERT_EQ(stream.SaveState(absl::MakeSpan(state)), StepResult::kOk);
    EXPECT_EQ(Bits(state), Bits(state_));
  }

  size_t in_ = 0;
  size_t out_ = 0;
  size_t steps_ = 0;
  Floats inputs_;
  Floats outputs_;
  Floats state_;
};

TEST_P(PinnedBitsTest, AStreamKeepsThem) {
  ASSERT_GT(steps_, 0);
  csrblocksparse::test::ForEachIsa([&] {
    const Model model = Load();
    for (const int threads : {1, 2}) {
      for (const size_t block : {size_t{1}, steps_})
        ExpectKeptBits(model, threads, block);
    }
  });
}

TEST_P(PinnedBitsTest, ABatchKeepsThem) {
  constexpr int kStreams = 3;
  StreamBatch batch = Load().NewBatch(kStreams).value();
  Floats outputs(kStreams * out_);
  for (size_t step = 0; step < steps_; ++step) {
    Floats inputs((kStreams - 1) * in_, 0.5F);
    const absl::Span<const float> own = InputsFrom(step, 1);
    inputs.insert(inputs.end(), own.begin(), own.end());
    (void)batch.Step(inputs, absl::MakeSpan(outputs));
    ASSERT_EQ(Bits(absl::MakeSpan(outputs).last(out_)),
              Bits(absl::MakeSpan(outputs_).subspan(step * out_, out_)))
        << "step " << step;
  }
  Floats state(state_.size());
  ASSERT_EQ(batch.SaveState(kStreams - 1, absl::MakeSpan(state)),
            StepResult::kOk);
  EXPECT_EQ(Bits(state), Bits(state_));
}

TEST(PinnedFilesTest, UseEveryOperationInEachType) {
  for (const std::string type : {"fixed16", "int8"}) {
    const auto graph = internal::ReadModelFile(
        TESTDATA_DIR "/format_4_operations_" + type + ".smm");
    ASSERT_TRUE(graph.ok()) << graph.status();
    std::set<size_t> kinds;
    for (const internal::Node& node : graph->nodes)
      kinds.insert(node.operation.index());
    EXPECT_EQ(kinds.size(), std::variant_size_v<internal::Operation>);
  }
}

INSTANTIATE_TEST_SUITE_P(Released, PinnedBitsTest, testing::ValuesIn(Names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sparse_matmul
