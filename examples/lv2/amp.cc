#include "amp.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "sparse_matmul/import.h"

namespace amp_lv2 {
namespace {

constexpr int kMostInputs = 1 + std::tuple_size_v<Knobs>;

}  // namespace

absl::StatusOr<std::unique_ptr<Amp>> Amp::Open(const std::string& path) {
  const auto imported = sparse_matmul::ImportModel(path);
  if (!imported.ok()) return imported.status();
  const sparse_matmul::Model& model = imported->model;
  if (model.input_size() > kMostInputs || model.output_size() != 1) {
    return absl::InvalidArgumentError(
        path +
        ": an amp takes a sample and up to two knobs, and gives a sample");
  }
  auto stream = model.NewStream();
  if (!stream.ok()) return stream.status();
  return std::unique_ptr<Amp>(new Amp(path, model, *std::move(stream)));
}

Amp::Amp(std::string path, const sparse_matmul::Model& model,
         sparse_matmul::Stream stream)
    : path_(std::move(path)),
      sample_rate_(model.sample_rate()),
      inputs_(model.input_size()),
      stream_(std::move(stream)) {}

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
    stream_.Reset();
    std::fill_n(out, count, 0.0F);
  }
}

}  // namespace amp_lv2
