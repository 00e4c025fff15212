#include "tools/import/keras/config.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::keras {
namespace {

// NOLINTBEGIN(misc-no-recursion): the depth of the JSON is bounded.

void AppendIntegers(const Json& json, std::vector<int64_t>& integers) {
  if (json.is_object())
    return AppendIntegers(json.at(json.contains("items") ? "items" : "config"),
                          integers);
  if (!json.is_array()) {
    integers.push_back(json.is_null() ? -1 : IntegerOf(json));
    return;
  }
  for (const Json& item : json) AppendIntegers(item, integers);
}

// Every release writes a tensor as [layer, call, result], however it nests
// them.
absl::Status AppendSources(const Json& json, std::vector<Source>& sources) {
  if (json.is_array() && json.size() >= 3 && json[0].is_string() &&
      json[1].is_number()) {
    sources.push_back({json[0].get<std::string>(),
                       static_cast<size_t>(IntegerOf(json[1])),
                       static_cast<size_t>(IntegerOf(json[2]))});
    return json.size() > 3 ? AppendSources(json[3], sources) : absl::OkStatus();
  }
  if (!json.is_structured()) return absl::OkStatus();
  if (json.contains("training") && json["training"] == true)
    return Invalid("it is called with training=True");
  if (json.contains("mask") && json["mask"].is_object())
    return Invalid("masks are not supported");
  for (const Json& item : json)
    SM_RETURN_IF_ERROR(AppendSources(item, sources));
  return absl::OkStatus();
}

// Older ones have no InputLayer, and give their first layer's shape.
void Chain(KerasLayer& model) {
  std::vector<KerasLayer>& layers = model.layers;
  if (layers.empty() || layers[0].type != "InputLayer") {
    KerasLayer input;
    input.type = "InputLayer";
    input.name = layers.empty() ? "input" : layers[0].name + "_input";
    input.config = layers.empty() || model.Has("build_input_shape")
                       ? model.config
                       : layers[0].config;
    layers.insert(layers.begin(), std::move(input));
  }
  for (size_t i = 1; i < layers.size(); ++i)
    layers[i].calls = {{{layers[i - 1].name}}};
  model.inputs = {{layers.front().name}};
  model.outputs = {{layers.back().name}};
}

absl::Status ReadLayer(const Json& json, const Weights& weights,
                       KerasLayer& layer);

absl::Status ReadModel(const Weights& weights, KerasLayer& model) {
  const Json& config = *model.config;
  std::map<std::string, int> counts;
  for (const Json& json : config.is_array() ? config : config.at("layers")) {
    const auto type = json.at("class_name").get<std::string>();
    const std::string name = json.at("config").value("name", "");
    KerasLayer& layer = model.layers.emplace_back();
    absl::Status status =
        ReadLayer(json, weights.OfLayer(name, type, counts[type]++), layer);
    for (const Json& call : json.value("inbound_nodes", Json::array()))
      status.Update(AppendSources(call, layer.calls.emplace_back()));
    SM_RETURN_IF_ERROR(InContext(Describe("layer", name), status));
  }
  if (model.type == "Sequential") {
    Chain(model);
    return absl::OkStatus();
  }
  SM_RETURN_IF_ERROR(AppendSources(config.at("input_layers"), model.inputs));
  return AppendSources(config.at("output_layers"), model.outputs);
}

absl::Status ReadLayer(const Json& json, const Weights& weights,
                       KerasLayer& layer) {
  json.at("class_name").get_to(layer.type);
  layer.config = &json.at("config");
  layer.name = layer.Get<std::string>("name", "");
  // A user's class may have the name of one of Keras's.
  if (json.contains("module") && json["module"].is_string() &&
      !absl::StrContains(json["module"].get<std::string>(), "keras")) {
    layer.type =
        absl::StrCat(json["module"].get<std::string>(), ".", layer.type);
  } else if (json.contains("module") && json["module"].is_null() &&
             !layer.is_model()) {
    layer.type = absl::StrCat("__main__.", layer.type);
  }
  if (layer.is_model()) return ReadModel(weights, layer);
  if (layer.type == "TimeDistributed")
    return ReadLayer(layer.config->at("layer"), weights.OfWrapped("layer"),
                     layer.layers.emplace_back());
  if (layer.type != "Bidirectional") {
    layer.weights = weights.Own();
    return absl::OkStatus();
  }
  const Json& forward = layer.config->at("layer");
  if (forward.at("config").contains("layer") ||
      forward.at("config").contains("layers"))
    return Invalid("it wraps no recurrent layer");
  SM_RETURN_IF_ERROR(ReadLayer(forward, weights.OfWrapped("forward_layer"),
                               layer.layers.emplace_back()));
  return ReadLayer(
      layer.Has("backward_layer") ? layer.config->at("backward_layer")
                                  : forward,
      weights.OfWrapped("backward_layer"), layer.layers.emplace_back());
}
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<int64_t> KerasLayer::Integers(const char* key) const {
  std::vector<int64_t> integers;
  if (Has(key)) AppendIntegers(config->at(key), integers);
  return integers;
}

absl::StatusOr<KerasLayer> ReadConfig(const Json& model,
                                      const Weights& weights) {
  KerasLayer root;
  SM_RETURN_IF_ERROR(ReadLayer(model, weights, root));
  if (root.is_model()) return root;
  return Invalid("its model is of the ", Describe("class", root.type),
                 ", whose code the file lacks. Convert what save_weights "
                 "writes, with --layers, or export it to ONNX");
}

}  // namespace sparse_matmul::internal::keras
