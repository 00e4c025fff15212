#include "tools/cli/run.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/model.h"
#include "tools/audio/audio_file.h"
#include "tools/cli/run_audio.h"
#include "tools/cli/sequence_files.h"
#include "tools/files/write_file.h"
#include "tools/import/arrays/array.h"

namespace sparse_matmul::internal {
namespace {

// A model as its file has it, and what runs in its place.
struct Subject {
  const Model& model;
  const Model& stepped;  // Its outputs start with the model's.
  Watcher* watcher;      // Null if the two are the same.
};

// A watched value alone may be infinite, as the logarithm before a clamp is.
bool OutputAndStateAreFinite(absl::Span<const float> output, const Model& model,
                             const Stream& stream) {
  std::vector<float> state(model.state_size());
  return std::all_of(output.begin(), output.end(),
                     [](float value) { return std::isfinite(value); }) &&
         stream.SaveState(absl::MakeSpan(state)) == StepResult::kOk;
}

absl::StatusOr<Array> RunSteps(const Subject& subject, const Sequence& sequence,
                               Stream& stream) {
  const Model& model = subject.model;
  const Array& input = sequence.steps;
  const std::vector<int64_t>& starts = sequence.clip_starts;
  const int64_t steps = input.shape[0];
  if (steps * model.output_size() * int64_t{sizeof(float)} > kMaxArrayBytes) {
    return Invalid(steps, " steps of ", model.output_size(),
                   " outputs are too many: the limit is ", kMaxArrayBytes,
                   " bytes");
  }
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  Array output{{steps, model.output_size()}, std::vector<float>(steps * out)};
  std::vector<float> values(subject.stepped.output_size());
  for (int64_t step = 0; step < steps; ++step) {
    if (std::binary_search(starts.begin(), starts.end(), step)) stream.Reset();
    const StepResult result =
        stream.Step({&input.values[step * in], in}, absl::MakeSpan(values));
    if (result == StepResult::kDeviceError)
      return InContext(NameStep(sequence, step), stream.device_status());
    if (subject.watcher != nullptr) {
      SM_RETURN_IF_ERROR(InContext(NameStep(sequence, step),
                                   subject.watcher->Look(step, values)));
    }
    // With sizes and inputs checked, this is the only other way to fail.
    if (result != StepResult::kOk &&
        (subject.watcher == nullptr ||
         !OutputAndStateAreFinite({values.data(), out}, model, stream))) {
      return Invalid(NameStep(sequence, step),
                     ": the output overflows float32 or is NaN; "
                     "--check-finite names the layer");
    }
    std::copy_n(values.begin(), out, &output.values[step * out]);
  }
  if (subject.watcher != nullptr) subject.watcher->Report(steps);
  return output;
}

// Enough to bring out the last of the audio.
absl::Status AddSilence(const Model& model, Array& input) {
  SM_RETURN_IF_ERROR(CheckGivesAudio(model));
  const double steps = std::ceil(model.latency());
  if (steps * model.input_size() > kMaxModelValues)
    return Invalid("its latency is too long to remove");
  input.shape[0] += static_cast<int64_t>(steps);
  input.values.resize(input.shape[0] * model.input_size());
  return absl::OkStatus();
}

absl::Status RunFiles(const RunOptions& options, const Subject& subject) {
  SM_ASSIGN_OR_RETURN(Sequence sequence,
                      ReadSequence(options.inputs, subject.model.inputs(),
                                   subject.model.sample_rate()));
  SM_ASSIGN_OR_RETURN(
      Stream stream,
      InContext(options.model, subject.stepped.NewStream(options.stream)));
  const int64_t given = sequence.steps.shape[0];
  if (HasAudioName(options.output))
    SM_RETURN_IF_ERROR(
        InContext(options.model, AddSilence(subject.model, sequence.steps)));
  SM_ASSIGN_OR_RETURN(sequence.steps,
                      InContext(absl::StrJoin(options.inputs, ", "),
                                RunSteps(subject, sequence, stream)));
  if (HasAudioName(options.output))
    return WriteAsAudio(subject.model, options.output, sequence, given);
  return WriteSequence(options.output, subject.model.outputs(), sequence);
}

absl::StatusOr<Model> ModelOf(const Graph& graph) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file, SerializeModel(graph));
  return Model::LoadFromMemory(file);
}

absl::Status RunWatched(const RunOptions& options, std::ostream& out) {
  SM_ASSIGN_OR_RETURN(Graph graph, ReadModelFile(options.model));
  SM_ASSIGN_OR_RETURN(const Model model,
                      InContext(options.model, ModelOf(graph)));
  SM_ASSIGN_OR_RETURN(
      Watcher watcher,
      InContext(options.model, Watcher::Create(graph, options.watch, out)));
  SM_ASSIGN_OR_RETURN(
      const Model stepped,
      InContext(options.model + ", with the watched layers as outputs",
                ModelOf(graph)));
  return RunFiles(options, {model, stepped, &watcher});
}

}  // namespace

absl::Status Run(const RunOptions& options, std::ostream& out,
                 const ProgressSink& progress) {
  SM_RETURN_IF_ERROR(ActiveIsa().status());
  std::vector<std::string> sources = options.inputs;
  sources.push_back(options.model);
  SM_RETURN_IF_ERROR(CheckNotAnInput(options.output, sources));
  const bool writes_audio = HasAudioName(options.output);
  if (!writes_audio) SM_RETURN_IF_ERROR(CheckSequenceName(options.output));
  if (writes_audio && (options.watch.any() || options.inputs.size() > 1))
    return Invalid(
        options.output,
        ": with several inputs, --print or --check-finite, write a .npy");
  if (options.watch.any()) return RunWatched(options, out);
  SM_ASSIGN_OR_RETURN(const Model model, Model::Load(options.model));
  // A pipe cannot be looked into beforehand.
  std::error_code counts_as_missing;
  const bool pipes_audio =
      writes_audio &&
      std::filesystem::is_fifo(options.inputs[0], counts_as_missing);
  if (options.inputs.size() == 1 &&
      (pipes_audio || IsAudioFile(options.inputs[0])))
    return RunAudio(model, options, out, progress);
  if (writes_audio && model.sample_rate() == 0)
    return Invalid(options.output,
                   ": the model states no sample rate. End the name with .npy, "
                   "or convert it with --sample-rate");
  return RunFiles(options, {model, model, nullptr});
}

}  // namespace sparse_matmul::internal
