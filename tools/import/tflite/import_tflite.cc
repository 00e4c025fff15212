#include "tools/import/tflite/import_tflite.h"

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/tflite/evaluator.h"

namespace sparse_matmul::internal {
namespace {

using importer::PortOptions;
using importer::SourceModel;
using importer::Tensor;
namespace reader = importer::tflite_reader;
using reader::schema::Type;

importer::SourceInput AsSourceInput(const reader::FileTensor& tensor,
                                    const PortOptions& options) {
  // Converters leave most batches dynamic. As in LiteRT, one keeps its size
  // unless the user sets another.
  const bool keeps_batch =
      tensor.shape.size() > 1 &&
      absl::c_none_of(options.shapes, [&](const auto& given) {
        return given.first == tensor.name;
      });
  std::vector<importer::SourceAxis> axes(tensor.shape.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (tensor.signature.empty() || tensor.signature[i] >= 0 ||
        (i == 0 && keeps_batch))
      axes[i].size = tensor.shape[i];
  }
  importer::SourceInput input{
      tensor.name, std::move(axes), !tensor.integer_type.has_value(),
      tensor.integer_type.value_or(importer::IntegerType())};
  input.holds_numbers = reader::IntegerTypeOf(tensor.type).has_value() ||
                        tensor.type == Type::Float32 ||
                        tensor.type == Type::Float16 ||
                        tensor.type == Type::Bfloat16;
  return input;
}

// With the outputs that have these places.
SourceModel AsSourceModel(const reader::TfliteFile& file,
                          const PortOptions& options,
                          const std::vector<size_t>& outputs) {
  const reader::Subgraph& graph = file.subgraphs[file.main];
  SourceModel source;
  for (const int64_t input : graph.inputs)
    source.inputs.push_back(AsSourceInput(graph.tensors[input], options));
  for (const size_t place : outputs)
    source.outputs.push_back(graph.tensors[graph.outputs[place]].name);
  const bool stands_alone = absl::c_any_of(
      options.time_axes,
      [](const auto& given) { return !given.second.has_value(); });
  source.evaluate =
      [&file, &graph, outputs, stands_alone](
          const std::map<std::string, Tensor>& named,
          const importer::Context& context,
          importer::Work& work) -> absl::StatusOr<reader::Tensors> {
    reader::Tensors inputs;
    for (const int64_t input : graph.inputs) {
      const auto found = named.find(graph.tensors[input].name);
      if (found == named.end())
        return absl::AbortedError("an input was refused");
      inputs.push_back(found->second);
    }
    return reader::Evaluate(file, inputs, outputs, stands_alone, context, work);
  };
  source.with_outputs = [&file, &graph,
                         &options](const std::vector<std::string>& names) {
    std::vector<size_t> places;
    places.reserve(names.size());
    for (const std::string& name : names) {
      places.push_back(absl::c_find_if(graph.outputs,
                                       [&](int64_t output) {
                                         return graph.tensors[output].name ==
                                                name;
                                       }) -
                       graph.outputs.begin());
    }
    return AsSourceModel(file, options, places);
  };
  source.stored_elements = file.elements;
  source.may_have_memory = true;
  return source;
}

void DescribeQuantisedPorts(const reader::Subgraph& graph,
                            std::vector<std::string>& notes) {
  for (const auto& [kind, ports] :
       {std::pair("input", &graph.inputs), {"output", &graph.outputs}}) {
    for (const int64_t port : *ports) {
      const reader::FileTensor& tensor = graph.tensors[port];
      if (!tensor.is_quantised) continue;
      notes.push_back(absl::StrCat(
          Describe(kind, tensor.name),
          " is quantised in the file. Here it holds real numbers, from ",
          tensor.range.low, " to ", tensor.range.high));
    }
  }
}

// The first, unless only another has the outputs that are wanted.
size_t ChooseSignature(const reader::TfliteFile& file,
                       const std::vector<std::string>& wanted) {
  for (const auto& signature : file.signatures) {
    const reader::Subgraph& graph = file.subgraphs[signature.first];
    if (!wanted.empty() && absl::c_any_of(graph.outputs, [&](int64_t output) {
          return graph.tensors[output].name == wanted[0];
        }))
      return signature.first;
  }
  return 0;
}

void DescribeOtherSignatures(const reader::TfliteFile& file,
                             std::vector<std::string>& notes) {
  for (const auto& [place, key] : file.signatures) {
    const reader::Subgraph& graph = file.subgraphs[place];
    if (place == file.main || graph.outputs.empty()) continue;
    notes.push_back(absl::StrCat(
        Describe("The signature", key),
        " is left out. To convert it instead, give --keep-output its",
        Describe(" output", graph.tensors[graph.outputs[0]].name)));
  }
}

}  // namespace

absl::StatusOr<importer::ConvertedModel> ImportTflite(
    absl::Span<const uint8_t> bytes, const PortOptions& options) {
  const std::vector<uint8_t> aligned(bytes.begin(), bytes.end());
  SM_ASSIGN_OR_RETURN(reader::TfliteFile file,
                      reader::ParseTfliteFile(aligned));
  file.main = ChooseSignature(file, options.kept_outputs);
  const reader::Subgraph& graph = file.subgraphs[file.main];
  std::set<std::string> names;
  for (const int64_t input : graph.inputs) {
    if (const std::string& name = graph.tensors[input].name;
        !names.insert(name).second)
      return Invalid("two inputs have the ", Describe("name", name));
  }
  std::vector<size_t> outputs(graph.outputs.size());
  absl::c_iota(outputs, 0);
  SM_ASSIGN_OR_RETURN(
      importer::ConvertedModel model,
      importer::ConvertSource(AsSourceModel(file, options, outputs), options));
  DescribeQuantisedPorts(graph, model.notes);
  DescribeOtherSignatures(file, model.notes);
  return model;
}

}  // namespace sparse_matmul::internal
