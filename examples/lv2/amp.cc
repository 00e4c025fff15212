#include "amp.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"

namespace amp_lv2 {
namespace {

constexpr int kMostInputs = 1 + std::tuple_size_v<Knobs>;

constexpr int kBlocksToSettle = 128;

// Older files state none, and their own players then assume these.
double RateOf(const sparse_matmul::Model& model) {
  const sparse_matmul::MetadataEntry* format =
      model.FindMetadata("source_format");
  if (model.sample_rate() > 0 || format == nullptr) return model.sample_rate();
  if (format->text == "nam") return 48000;
  return format->text == "rtneural" ? 0 : 44100;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Amp>> Amp::Open(const std::string& path,
                                               const Knobs& knobs) {
  auto imported = sparse_matmul::ImportModel(path);
  if (!imported.ok()) return imported.status();
  const sparse_matmul::Model& model = imported->model;
  if (model.input_size() > kMostInputs || model.output_size() != 1) {
    return absl::InvalidArgumentError(
        path +
        ": an amp takes a sample and up to two knobs, and gives a sample");
  }
  auto stream = model.NewStream();
  if (!stream.ok()) return stream.status();
  std::unique_ptr<Amp> amp(
      new Amp(path, *std::move(imported), *std::move(stream)));
  // Some formats start cold, and none knows where the knobs are.
  const std::array<float, kBlock> silence = {};
  std::array<float, kBlock> unheard;
  for (int i = 0; i < kBlocksToSettle; ++i)
    amp->Process(silence.data(), knobs, kBlock, unheard.data());
  (void)amp->stream_.SaveState(absl::MakeSpan(amp->settled_));
  return amp;
}

Amp::Amp(std::string path, sparse_matmul::ImportedModel imported,
         sparse_matmul::Stream stream)
    : path_(std::move(path)),
      sample_rate_(RateOf(imported.model)),
      inputs_(imported.model.input_size()),
      notes_(std::move(imported.notes)),
      stream_(std::move(stream)),
      settled_(imported.model.state_size()) {}

void Amp::Process(const float* in, const Knobs& knobs, int count, float* out) {
  std::array<float, size_t{kBlock} * kMostInputs> steps;
  float* end = steps.data();
  for (int i = 0; i < count; ++i) {
    *end++ = in[i];
    end = std::copy_n(knobs.begin(), inputs_ - 1, end);
  }
  if (stream_.Run({steps.data(), static_cast<size_t>(end - steps.data())},
                  {out, static_cast<size_t>(count)}) !=
      sparse_matmul::StepResult::kOk) {
    // A NaN would otherwise stay in the state.
    Reset();
    std::fill_n(out, count, 0.0F);
  }
}

}  // namespace amp_lv2
