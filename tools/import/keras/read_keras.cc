#include "tools/import/keras/read_keras.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/zip.h"
#include "tools/import/keras/evaluator.h"
#include "tools/import/parse_json.h"

namespace sparse_matmul::internal {
namespace {

using importer::SourceModel;
using keras::KerasLayer;
using keras::Source;

absl::StatusOr<importer::SourceInput> AsSourceInput(const KerasLayer& model,
                                                    const Source& source) {
  const auto layer = absl::c_find_if(model.layers, [&](const KerasLayer& each) {
    return each.name == source.layer;
  });
  if (layer == model.layers.end())
    return Invalid("there is no ", Describe("layer", source.layer));
  importer::SourceInput input;
  input.name = layer->name;
  for (const char* key :
       {"batch_shape", "batch_input_shape", "build_input_shape"}) {
    const std::vector<int64_t> shape = layer->Integers(key);
    if (shape.empty()) continue;
    // A stream is one member of a batch.
    input.axes = {{1, "batch"}};
    for (size_t i = 1; i < shape.size(); ++i) {
      input.axes->push_back(
          {shape[i] < 0 ? std::nullopt : std::optional(shape[i]),
           i == 1 ? "time" : ""});
    }
  }
  return input;
}

using Outputs = std::vector<std::pair<std::string, Source>>;

Outputs NameOutputs(const KerasLayer& model) {
  Outputs outputs;
  std::map<std::string, int> uses;
  for (const Source& output : model.outputs) {
    const int use = uses[output.layer]++;
    outputs.emplace_back(
        use == 0 ? output.layer : absl::StrCat(output.layer, "_", use), output);
  }
  return outputs;
}

SourceModel AsSourceModel(const keras::KerasModel& model,
                          const std::vector<importer::SourceInput>& inputs,
                          const Outputs& outputs) {
  SourceModel source;
  source.inputs = inputs;
  std::vector<Source> wanted;
  for (const auto& [name, output] : outputs) {
    source.outputs.push_back(name);
    wanted.push_back(output);
    if (output.result > 0) source.hints.final_states.insert(name);
  }
  source.evaluate =
      [&model, wanted](const std::map<std::string, importer::Tensor>& named,
                       const importer::Context& context, importer::Work& work) {
        keras::Tensors given;
        for (const Source& input : model.root.inputs)
          given.push_back(named.at(input.layer));
        return Evaluate(model, given, wanted, context, work);
      };
  source.with_outputs = [&model, &inputs,
                         outputs](const std::vector<std::string>& names) {
    Outputs kept;
    for (const std::string& name : names)
      kept.push_back(*absl::c_find_if(
          outputs, [&](const auto& output) { return output.first == name; }));
    return AsSourceModel(model, inputs, kept);
  };
  source.stored_elements = model.elements;
  source.may_have_memory = true;
  return source;
}

}  // namespace

absl::StatusOr<KerasFile> ReadKeras(absl::Span<const uint8_t> file) {
  KerasFile result;
  if (file.empty() || file[0] != 'P') {
    SM_ASSIGN_OR_RETURN(result.weights, keras::ParseHdf5(file));
    for (const std::string& text : result.weights.Texts("", "model_config"))
      result.config += text;
    const std::vector<std::string>& version =
        result.weights.Texts("", "keras_version");
    result.is_keras_3 = !version.empty() && version[0] >= "3";
    return result;
  }
  SM_ASSIGN_OR_RETURN(const ZipReader archive, ZipReader::Open(file));
  SM_ASSIGN_OR_RETURN(const auto config,
                      archive.Read("config.json", kMaxDescriptionBytes));
  SM_ASSIGN_OR_RETURN(const auto metadata,
                      archive.Read("metadata.json", kMaxDescriptionBytes));
  SM_ASSIGN_OR_RETURN(const keras::Json about,
                      ParseJson(metadata, kMaxDescriptionValues));
  if (!about.contains("keras_version"))
    return Invalid("it does not say which release of Keras saved it");
  result.is_keras_3 = about["keras_version"] >= "3";
  result.config.assign(config.begin(), config.end());
  SM_ASSIGN_OR_RETURN(const auto weights, archive.Read("model.weights.h5"));
  SM_ASSIGN_OR_RETURN(result.weights, keras::ParseHdf5(weights));
  return result;
}

absl::StatusOr<importer::ConvertedModel> ImportKeras(
    const KerasFile& file, const importer::PortOptions& options) try {
  SM_ASSIGN_OR_RETURN(
      const keras::Json config,
      ParseJson({reinterpret_cast<const uint8_t*>(file.config.data()),
                 file.config.size()},
                kMaxDescriptionValues));
  keras::KerasModel model;
  model.is_keras_3 = file.is_keras_3;
  SM_ASSIGN_OR_RETURN(model.root,
                      ReadConfig(config, keras::Weights(file.weights)));
  for (const auto& [path, stored] : file.weights.arrays)
    model.elements += static_cast<int64_t>(stored.array.values.size());
  if (model.root.inputs.size() > kMaxImportPorts)
    return Invalid("it has more than ", kMaxImportPorts, " inputs");
  std::vector<importer::SourceInput> inputs;
  for (const Source& input : model.root.inputs) {
    SM_ASSIGN_OR_RETURN(inputs.emplace_back(),
                        AsSourceInput(model.root, input));
  }
  return ConvertSource(AsSourceModel(model, inputs, NameOutputs(model.root)),
                       options);
} catch (const keras::Json::exception& error) {
  return Invalid("its config is not understood: ",
                 absl::CHexEscape(error.what()));
}

}  // namespace sparse_matmul::internal
