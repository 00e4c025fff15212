// What the code for one kind of Keras layer is given.

#ifndef TOOLS_IMPORT_KERAS_LAYERS_H_
#define TOOLS_IMPORT_KERAS_LAYERS_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/layers.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"
#include "tools/import/keras/config.h"

namespace sparse_matmul::internal::keras {

using importer::Tensor;
using Tensors = std::vector<Tensor>;

struct Call {
  const Tensor& x() const { return *inputs[0]; }

  // Requires that many, all finite and none empty.
  absl::StatusOr<Tensors> TakeWeights(size_t count) const;
  // The same, as a checkpoint's layer of this kind. Its last role is the bias.
  absl::StatusOr<Layer> AsLayer(const LayerSpec& spec,
                                std::vector<const char*> roles) const;

  // The function that the setting `key` names.
  absl::StatusOr<Activation> ActivationAt(const char* key) const;
  // Adds the bias, if there is one, and applies the layer's activation.
  absl::StatusOr<Tensors> Finish(absl::StatusOr<Tensor> y,
                                 const Tensor* bias = nullptr) const;

  importer::Context& context;
  const KerasLayer& layer;
  const importer::LayerInputs& inputs;  // At least one, with a batch of 1.
  bool is_keras_3;
};

// By class. Each family is in the file of that name.
using LayerTable =
    std::map<std::string, absl::StatusOr<Tensors> (*)(const Call&)>;
LayerTable ElementwiseLayers();
LayerTable RecurrentLayers();
LayerTable WindowLayers();

}  // namespace sparse_matmul::internal::keras

#endif  // TOOLS_IMPORT_KERAS_LAYERS_H_
