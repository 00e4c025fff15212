#include "tools/import/keras/layers.h"

#include <algorithm>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/apply_layer.h"
#include "tools/import/checkpoint/read_layers.h"
#include "tools/import/checkpoint/tensor_index.h"
#include "tools/import/front/layers/broadcast.h"

namespace sparse_matmul::internal::keras {
namespace {

absl::Status CheckWeights(const std::vector<const StoredArray*>& weights,
                          size_t count) {
  if (weights.size() != count ||
      std::count(weights.begin(), weights.end(), nullptr) > 0)
    return Invalid("the file has ", weights.size(),
                   " tensors for it, instead of ", count);
  for (const StoredArray* stored : weights) {
    if (!stored->is_float() || stored->array.values.empty())
      return Invalid("its weights are quantised, bfloat16 or empty");
    SM_RETURN_IF_ERROR(CheckFinite(stored->array));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tensors> Call::TakeWeights(size_t count) const {
  SM_RETURN_IF_ERROR(CheckWeights(layer.weights, count));
  Tensors tensors;
  for (const StoredArray* stored : layer.weights) {
    const std::vector<float>& values = stored->array.values;
    importer::Elements elements(values.size());
    std::transform(values.begin(), values.end(), elements.begin(),
                   importer::Element::Number);
    tensors.emplace_back(stored->array.shape, std::move(elements));
  }
  return tensors;
}

absl::StatusOr<Layer> Call::AsLayer(const LayerSpec& spec,
                                    std::vector<const char*> roles) const {
  if (!layer.Get("use_bias", true)) roles.pop_back();
  SM_RETURN_IF_ERROR(CheckWeights(layer.weights, roles.size()));
  NamedArrays arrays;
  for (size_t i = 0; i < roles.size(); ++i)
    arrays[roles[i]] = *layer.weights[i];
  SM_ASSIGN_OR_RETURN(TensorIndex tensors, TensorIndex::Create(arrays));
  SM_ASSIGN_OR_RETURN(std::vector<Layer> read, ReadLayers(spec, tensors));
  return std::move(read[0]);
}

absl::StatusOr<Activation> Call::ActivationAt(const char* key) const {
  const std::map<std::string, Activation> known = {
      {"linear", {LayerKind::kIdentity}},
      {"relu", {LayerKind::kRelu}},
      {"relu6", {LayerKind::kRelu6}},
      {"leaky_relu", {LayerKind::kLeakyRelu, 0.2F}},
      {"elu", {LayerKind::kElu}},
      {"selu", {LayerKind::kSelu}},
      {"gelu", {LayerKind::kGelu}},
      {"silu", {LayerKind::kSilu}},
      {"swish", {LayerKind::kSilu}},
      {"mish", {LayerKind::kMish}},
      {"sigmoid", {LayerKind::kSigmoid}},
      {"tanh", {LayerKind::kTanh}},
      {"hard_sigmoid", {LayerKind::kHardSigmoid, is_keras_3 ? 1.0F / 6 : 0.2F}},
      {"hard_silu", {LayerKind::kHardSwish}},
      {"hard_swish", {LayerKind::kHardSwish}},
      {"softplus", {LayerKind::kSoftplus}},
      {"softsign", {LayerKind::kSoftsign}},
      {"softmax", {LayerKind::kSoftmax}},
      {"softmax_v2", {LayerKind::kSoftmax}},
      {"log_softmax", {LayerKind::kLogSoftmax}}};
  const Json given = layer.Get<Json>(key, "linear");
  const std::string name = given.is_object() ? given.at("class_name") : given;
  if (given.is_object() && name == "LeakyReLU") {
    const Json& config = given.at("config");
    return Activation{
        LayerKind::kLeakyRelu,
        config.value("negative_slope", config.value("alpha", 0.3F))};
  }
  if (given.is_string() && known.count(name) != 0) return known.at(name);
  return Invalid(Describe("its activation", name), " is not supported");
}

absl::StatusOr<Tensors> Call::Finish(absl::StatusOr<Tensor> y,
                                     const Tensor* bias) const {
  if (y.ok() && bias != nullptr)
    y = Combine(context, BinaryFunction::kAdd, *y, *bias);
  SM_RETURN_IF_ERROR(y.status());
  SM_ASSIGN_OR_RETURN(const Activation activation, ActivationAt("activation"));
  if (activation.kind != LayerKind::kIdentity) {
    SM_ASSIGN_OR_RETURN(y, ApplyLayer(context, *y, {0, 0, "", activation}));
  }
  return Tensors{*std::move(y)};
}

}  // namespace sparse_matmul::internal::keras
