#include "tools/cli/convert.h"

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "layers/model/port_info.h"
#include "layers/model/run/runner.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/cli/c_array.h"
#include "tools/cli/comparison.h"
#include "tools/cli/conversion_report.h"
#include "tools/cli/sequence_files.h"
#include "tools/compress/compress.h"
#include "tools/files/output_name.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<Sequence> ReadCalibration(const ConvertOptions& options,
                                         const Graph& graph) {
  const std::vector<PortInfo> inputs = InfoOf(graph, graph.inputs);
  const double rate = graph.description.sample_rate;
  if (!options.calibration_in_memory.has_value())
    return ReadSequence(options.calibration, inputs, rate);
  Arrays arrays = *options.calibration_in_memory;
  if (auto* samples = std::get_if<Array>(&arrays);
      samples != nullptr && samples->shape.size() == 1 && rate != 0) {
    const int64_t hop = TotalSize(graph, graph.inputs);
    samples->shape = {(samples->shape[0] + hop - 1) / hop, hop};
    samples->values.resize(samples->shape[0] * hop);
  }
  return InContext(options.calibration[0],
                   ToSequence(std::move(arrays), inputs));
}

// Reads hops, and gives what the model within `ends` takes for each.
absl::StatusOr<Sequence> ReadFeatures(const ConvertOptions& options,
                                      const AudioEnds& ends) {
  SM_ASSIGN_OR_RETURN(const Graph front, ends.Front());
  SM_ASSIGN_OR_RETURN(Sequence sequence, ReadCalibration(options, front));
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(front));
  const int64_t steps = sequence.steps.shape[0];
  const size_t hop = sequence.steps.shape[1];
  const int64_t width = TotalSize(front, front.outputs);
  if (steps * width > kMaxArrayBytes / int64_t{sizeof(float)})
    return Invalid(options.calibration[0],
                   ": its features are too many: the limit is ", kMaxArrayBytes,
                   " bytes");
  Array features{{steps, width}, std::vector<float>(steps * width)};
  for (int64_t step = 0; step < steps; ++step) {
    if (absl::c_binary_search(sequence.clip_starts, step))
      (void)runner->Reset(0);
    if (runner->Step(
            {&sequence.steps.values[step * hop], hop},
            absl::MakeSpan(features.values).subspan(step * width, width)) !=
        StepResult::kOk)
      return Invalid(options.calibration[0], ": at ", NameStep(sequence, step),
                     " the features overflow float32");
  }
  sequence.steps = std::move(features);
  return sequence;
}

// Leaves any calibration steps in `inputs`.
absl::StatusOr<CompressedModel> CompressAsAsked(
    const Graph& graph, const ConvertOptions& options,
    const std::optional<AudioEnds>& ends, const ProgressSink& progress,
    Sequence& inputs) {
  const std::string& source = options.source.weights;
  if (options.calibration.empty())
    return InContext(source, Compress(graph, options.compression));
  SM_RETURN_IF_ERROR(CheckWritable(options.output));
  SM_ASSIGN_OR_RETURN(inputs, ends.has_value()
                                  ? ReadFeatures(options, *ends)
                                  : ReadCalibration(options, graph));
  return InContext(
      absl::StrCat(source, " with ", absl::StrJoin(options.calibration, ", ")),
      Compress(graph, options.compression,
               {inputs.steps.values, inputs.clip_starts}, progress));
}

}  // namespace

absl::StatusOr<AskedType> ParseType(absl::string_view name) {
  std::string names = "auto";
  if (name == names) return AskedType();
  for (const ElementType type :
       {ElementType::kFixed16, ElementType::kInt8x16, ElementType::kInt8,
        ElementType::kFloat32, ElementType::kFloat16, ElementType::kBfloat16}) {
    if (name == NameOf(type)) return AskedType(type);
    absl::StrAppend(&names, ", ", NameOf(type));
  }
  return Invalid(Describe("dtype", name), " is not one of ", names);
}

absl::Status CheckOutput(const ConvertOptions& options,
                         std::vector<std::string> sources) {
  if (!options.calibration_in_memory.has_value())
    sources.insert(sources.end(), options.calibration.begin(),
                   options.calibration.end());
  SM_RETURN_IF_ERROR(CheckNotAnInput(options.output, sources));
  if (!options.emit_c)
    return CheckNotAnotherFormat(options.output, "a binary model file",
                                 {".smm"});
  return CheckNotAnotherFormat(
      options.output, "C source",
      {".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".txt"});
}

absl::Status Convert(const ConvertOptions& options, std::ostream& out,
                     const ProgressSink& progress) {
  SM_ASSIGN_OR_RETURN(const ImportedGraph imported, Import(options.source));
  return ConvertImported(imported, options, out, progress);
}

absl::Status ConvertImported(const ImportedGraph& imported,
                             const ConvertOptions& options, std::ostream& out,
                             const ProgressSink& progress) {
  SM_RETURN_IF_ERROR(CheckOutput(options, imported.files));
  const std::string& source = options.source.weights;
  std::optional<AudioEnds> ends;
  if (options.audio.any()) {
    SM_ASSIGN_OR_RETURN(
        ends, InContext(source, AudioEnds::Create(options.audio, imported)));
  }
  Sequence inputs;
  SM_ASSIGN_OR_RETURN(
      CompressedModel model,
      CompressAsAsked(imported.graph, options, ends, progress, inputs));
  const std::optional<Accuracy> accuracy =
      model.verdict.has_value() ? std::nullopt
                                : MeasureAccuracy(imported.graph, model);
  const absl::StatusOr<Speeds> speeds =
      MeasureSpeeds(imported.graph, model.graph, inputs.steps.values);
  std::vector<std::string> notes = imported.notes;
  if (ends.has_value()) {
    SM_ASSIGN_OR_RETURN(model.graph,
                        InContext(source, ends->Around(model.graph)));
    notes.insert(notes.end(), ends->notes().begin(), ends->notes().end());
  }
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      InContext(source, SerializeModel(model.graph)));
  const std::string array = CArrayName(options.output);
  SM_RETURN_IF_ERROR(options.emit_c
                         ? WriteFile(options.output, CArraySource(array, file))
                         : WriteFile(options.output, file));

  PrintLayers(model, options.compression, out);
  for (const std::string& note : notes) out << note << '\n';
  PrintOutcome(model, options.compression, accuracy, speeds, out);
  out << "Wrote " << options.output << ", ";
  if (options.emit_c) out << "with the array " << array << " of ";
  out << file.size() << " bytes.\n";
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
