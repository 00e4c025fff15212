#include "tools/import/checkpoint/read_layers.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/array.h"
#include "tools/import/checkpoint/read_parameters.h"
#include "tools/import/checkpoint/read_recurrent.h"

namespace sparse_matmul::internal {
namespace {

using Layers = std::vector<Layer>;

// How a framework names the tensors of a norm, and its default epsilon, which
// checkpoints do not record.
struct NormConvention {
  const char* scale;
  const char* shift;
  const char* mean;
  const char* variance;
  float epsilon;
};
constexpr NormConvention kPyTorchNorm = {"weight", "bias", "running_mean",
                                         "running_var", 1e-5F};
constexpr NormConvention kKerasNorm = {"gamma", "beta", "moving_mean",
                                       "moving_variance", 1e-3F};

class LayerReader {
 public:
  LayerReader(const LayerSpec& spec, TensorIndex& tensors)
      : spec_(spec),
        tensors_(tensors),
        prefix_(CanonicalName(spec.prefix.value_or(""))),
        name_(prefix_.empty() ? NameOf(LayerSpec{spec.kind, {}, {}})
                              : prefix_) {}

  absl::StatusOr<Layers> Read() {
    switch (spec_.kind) {
      case LayerKind::kLinear:
        return ReadLinear();
      case LayerKind::kLstm:
      case LayerKind::kGru:
      case LayerKind::kGruResetAfter:
      case LayerKind::kGruResetBefore:
      case LayerKind::kRnnTanh:
      case LayerKind::kRnnRelu:
        return ReadStack();
      case LayerKind::kBatchNorm:
        return ReadBatchNorm();
      case LayerKind::kLayerNorm:
        return ReadLayerNorm();
      case LayerKind::kRmsNorm:
        return ReadRmsNorm();
      case LayerKind::kObservationNorm:
        return ReadObservationNorm();
      case LayerKind::kPRelu:
        return ReadPRelu();
      default:
        return Layers{
            {0, 0, name_, Activation{spec_.kind, spec_.number.value_or(1)}}};
    }
  }

 private:
  std::string Name(const char* leaf) const { return JoinName(prefix_, leaf); }
  bool Has(const char* leaf) const { return tensors_.Has(Name(leaf)); }

  absl::StatusOr<Layers> ReadLinear() {
    if (Has("recurrent_kernel")) {
      return Invalid(
          "it has a recurrent_kernel, so it is an lstm, a gru or an rnn");
    }
    const bool keras = Has("kernel");
    if (!keras && !Has("weight"))
      return NeitherFound(Name("weight"), Name("kernel"));
    SM_ASSIGN_OR_RETURN(
        Dense dense,
        ReadDense(tensors_, Name(keras ? "kernel" : "weight"), Name("bias"),
                  keras ? Framework::kKeras : Framework::kPyTorch));
    Layers layers;
    layers.push_back({dense.cols(), dense.rows(), name_, std::move(dense)});
    return layers;
  }

  absl::StatusOr<Layers> ReadStack() {
    SM_ASSIGN_OR_RETURN(std::vector<Recurrent> stack,
                        ReadRecurrent(spec_.kind, prefix_, tensors_));
    Layers layers;
    for (Recurrent& layer : stack) {
      layer.activations = spec_.activations;
      layers.push_back(
          {layer.input.cols(), layer.state.cols(),
           stack.size() == 1 ? name_ : absl::StrCat(name_, ".l", layers.size()),
           std::move(layer)});
    }
    return layers;
  }

  // The vector that sets a norm's size.
  absl::StatusOr<std::vector<float>> ReadFirstVector(const char* leaf) {
    SM_ASSIGN_OR_RETURN(Array array, tensors_.Take(Name(leaf)));
    if (array.shape.size() != 1 || array.shape[0] < 1 ||
        array.shape[0] > kMaxDimension) {
      return Invalid(Describe("tensor", Name(leaf)), " has shape ",
                     Bracketed(array.shape), ", but must be a vector of 1 to ",
                     kMaxDimension, " values");
    }
    return std::move(array.values);
  }

  absl::StatusOr<Affine> ReadAffine(const NormConvention& names, int size) {
    Affine affine;
    SM_ASSIGN_OR_RETURN(affine.scale, ReadVector(tensors_, Name(names.scale),
                                                 size, /*absent=*/1));
    SM_ASSIGN_OR_RETURN(affine.shift,
                        ReadVector(tensors_, Name(names.shift), size));
    return affine;
  }

  absl::StatusOr<Layers> ReadBatchNorm() {
    const NormConvention& names =
        Has(kKerasNorm.mean) ? kKerasNorm : kPyTorchNorm;
    if (!Has(names.mean))
      return NeitherFound(Name(kPyTorchNorm.mean), Name(kKerasNorm.mean));
    SM_ASSIGN_OR_RETURN(const auto variance, ReadFirstVector(names.variance));
    const auto size = static_cast<int>(variance.size());
    if (&names == &kPyTorchNorm) {
      SM_RETURN_IF_ERROR(
          CheckAllOrNone(tensors_, {Name(names.scale), Name(names.shift)}));
    }
    SM_ASSIGN_OR_RETURN(const auto mean,
                        ReadVector(tensors_, Name(names.mean), size));
    SM_ASSIGN_OR_RETURN(Affine affine, ReadAffine(names, size));
    const double epsilon = spec_.number.value_or(names.epsilon);
    for (int i = 0; i < size; ++i) {
      if (variance[i] + epsilon <= 0) {
        return Invalid(Describe("tensor", Name(names.variance)), " is ",
                       variance[i], " at index ", i, ", but must be positive");
      }
      const double scale = affine.scale[i] / std::sqrt(variance[i] + epsilon);
      affine.scale[i] = static_cast<float>(scale);
      affine.shift[i] = static_cast<float>(affine.shift[i] - scale * mean[i]);
    }
    return Layers{{size, size, name_, std::move(affine)}};
  }

  absl::StatusOr<Layers> ReadLayerNorm() {
    if (!spec_.prefix.has_value()) {
      if (spec_.number.has_value())
        return Layers{{0, 0, name_, Standardize{*spec_.number}}};
      return Invalid(
          "give the prefix of its tensors or, if it has none, its epsilon: "
          "PyTorch's default is layer_norm=1e-5");
    }
    if (Has(kPyTorchNorm.mean) || Has(kKerasNorm.mean)) {
      return Invalid("it has a running mean, so it is a batch_norm");
    }
    const bool keras = Has(kKerasNorm.scale) || Has(kKerasNorm.shift);
    const NormConvention& names = keras ? kKerasNorm : kPyTorchNorm;
    const char* first = Has(names.scale) ? names.scale : names.shift;
    if (!Has(first))
      return NeitherFound(Name(kPyTorchNorm.scale), Name(kKerasNorm.scale));
    // PyTorch's may do without a bias, but not without a weight.
    if (!keras && Has(names.shift)) {
      SM_RETURN_IF_ERROR(
          CheckAllOrNone(tensors_, {Name(names.scale), Name(names.shift)}));
    }
    SM_ASSIGN_OR_RETURN(const auto vector, ReadFirstVector(first));
    const auto size = static_cast<int>(vector.size());
    SM_ASSIGN_OR_RETURN(Affine affine, ReadAffine(names, size));
    return Layers{
        {size, size, name_, Standardize{spec_.number.value_or(names.epsilon)}},
        {size, size, name_, std::move(affine)}};
  }

  absl::StatusOr<Layers> ReadRmsNorm() {
    // PyTorch's own default is that of its type.
    constexpr float kFloatEpsilon = 0x1p-23F;
    if (!spec_.prefix.has_value()) {
      if (spec_.number.has_value())
        return Layers{
            {0, 0, name_, Standardize{*spec_.number, /*centers=*/false}}};
      return Invalid(
          "give the prefix of its tensor or, if it has none, its epsilon");
    }
    const bool keras = Has("scale");
    if (!keras && !Has("weight"))
      return NeitherFound(Name("weight"), Name("scale"));
    SM_ASSIGN_OR_RETURN(std::vector<float> scale,
                        ReadFirstVector(keras ? "scale" : "weight"));
    const auto size = static_cast<int>(scale.size());
    const float epsilon = spec_.number.value_or(keras ? 1e-6F : kFloatEpsilon);
    return Layers{{size, size, name_, Standardize{epsilon, /*centers=*/false}},
                  {size, size, name_,
                   Affine{std::move(scale), std::vector<float>(size)}}};
  }

  // rl_games' RunningMeanStd is a batch norm that is clamped to [-5, 5]. That
  // range is mapped to ReLU6's, and back.
  absl::StatusOr<Layers> ReadRunningNorm() {
    SM_ASSIGN_OR_RETURN(Layers layers, ReadBatchNorm());
    const int size = layers[0].outputs;
    const auto affine = [&](float scale, float shift) {
      return Layer{size, size, name_,
                   Affine{std::vector(size, scale), std::vector(size, shift)}};
    };
    layers.push_back(affine(0.6F, 3));
    layers.push_back({0, 0, name_, Activation{LayerKind::kRelu6}});
    layers.push_back(affine(1 / 0.6F, -5));
    return layers;
  }

  // rsl_rl's EmpiricalNormalization has tensors of [1, size].
  absl::StatusOr<Layers> ReadObservationNorm() {
    if (Has(kPyTorchNorm.mean)) return ReadRunningNorm();
    SM_ASSIGN_OR_RETURN(const Array mean, tensors_.Take(Name("_mean")));
    SM_ASSIGN_OR_RETURN(const Array deviation, tensors_.Take(Name("_std")));
    if (mean.shape != deviation.shape || mean.values.empty() ||
        mean.values.size() > kMaxDimension)
      return Invalid("its _mean and _std are not two vectors of one size");
    Affine affine;
    for (size_t i = 0; i < mean.values.size(); ++i) {
      const double divisor =
          deviation.values[i] + double{spec_.number.value_or(1e-2F)};
      if (divisor <= 0) return Invalid("its _std is not positive at index ", i);
      affine.scale.push_back(static_cast<float>(1 / divisor));
      affine.shift.push_back(static_cast<float>(-mean.values[i] / divisor));
    }
    const auto size = static_cast<int>(mean.values.size());
    return Layers{{size, size, name_, std::move(affine)}};
  }

  absl::StatusOr<Layers> ReadPRelu() {
    if (!Has("weight") && !Has("alpha"))
      return NeitherFound(Name("weight"), Name("alpha"));
    const char* const leaf = Has("weight") ? "weight" : "alpha";
    SM_ASSIGN_OR_RETURN(Array slopes, tensors_.Take(Name(leaf)));
    const auto count = static_cast<int64_t>(slopes.values.size());
    // Keras keeps the axes that share a slope.
    if (count < 1 || count > kMaxDimension ||
        (count > 1 && slopes.shape.back() != count))
      return Invalid(Describe("tensor", Name(leaf)), " has shape ",
                     Bracketed(slopes.shape), ", but must be a vector");
    const int size = count > 1 ? static_cast<int>(count) : 0;
    return Layers{{size, size, name_, Slopes{std::move(slopes.values)}}};
  }

  const LayerSpec& spec_;
  TensorIndex& tensors_;
  const std::string prefix_;
  const std::string name_;
};

}  // namespace

absl::StatusOr<Layers> ReadLayers(const LayerSpec& spec, TensorIndex& tensors) {
  return InContext(Describe("layer", NameOf(spec)),
                   LayerReader(spec, tensors).Read());
}

}  // namespace sparse_matmul::internal
