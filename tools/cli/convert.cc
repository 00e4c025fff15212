#include "tools/cli/convert.h"

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/model/file/model_file.h"
#include "layers/model/port_info.h"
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
  if (options.calibration_in_memory.has_value())
    return InContext(options.calibration[0],
                     ToSequence(*options.calibration_in_memory, inputs));
  return ReadSequence(options.calibration, inputs);
}

// Leaves any calibration steps in `inputs`.
absl::StatusOr<CompressedModel> CompressAsAsked(const Graph& graph,
                                                const ConvertOptions& options,
                                                const ProgressSink& progress,
                                                Sequence& inputs) {
  const std::string& source = options.source.weights;
  if (options.calibration.empty())
    return InContext(source, Compress(graph, options.compression));
  SM_RETURN_IF_ERROR(CheckWritable(options.output));
  SM_ASSIGN_OR_RETURN(inputs, ReadCalibration(options, graph));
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
  Sequence inputs;
  SM_ASSIGN_OR_RETURN(
      const CompressedModel model,
      CompressAsAsked(imported.graph, options, progress, inputs));
  const std::optional<Accuracy> accuracy =
      model.verdict.has_value() ? std::nullopt
                                : MeasureAccuracy(imported.graph, model);
  const absl::StatusOr<Speeds> speeds =
      MeasureSpeeds(imported.graph, model.graph, inputs.steps.values);
  SM_ASSIGN_OR_RETURN(
      const std::vector<uint8_t> file,
      InContext(options.source.weights, SerializeModel(model.graph)));
  const std::string array = CArrayName(options.output);
  SM_RETURN_IF_ERROR(options.emit_c
                         ? WriteFile(options.output, CArraySource(array, file))
                         : WriteFile(options.output, file));

  PrintLayers(model, options.compression, out);
  for (const std::string& note : imported.notes) out << note << '\n';
  PrintOutcome(model, options.compression, accuracy, speeds, out);
  out << "Wrote " << options.output << ", ";
  if (options.emit_c) out << "with the array " << array << " of ";
  out << file.size() << " bytes.\n";
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
