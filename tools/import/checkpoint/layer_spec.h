// The --layers option, which says how the tensors of a checkpoint are used.

#ifndef TOOLS_IMPORT_CHECKPOINT_LAYER_SPEC_H_
#define TOOLS_IMPORT_CHECKPOINT_LAYER_SPEC_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sparse_matmul::internal {

enum class LayerKind {
  kLinear,
  kLstm,
  kGru,  // Whichever of the next two the tensors imply.
  kGruResetAfter,
  kGruResetBefore,
  kRnnTanh,
  kRnnRelu,
  kBatchNorm,
  kLayerNorm,
  kRmsNorm,
  kObservationNorm,
  kPRelu,
  kIdentity,  // From here on, each is a function of one number.
  kRelu,
  kRelu6,
  kLeakyRelu,
  kElu,
  kSelu,
  kGelu,
  kGeluTanh,
  kMish,
  kHardSigmoid,
  kHardSwish,
  kSoftsign,
  kSilu,
  kSigmoid,
  kTanh,
  kSoftplus,
  kSoftmax,  // These two are not.
  kLogSoftmax,
};

struct Activation {
  LayerKind kind = LayerKind::kRelu;
  float alpha = 1;
};

// One item of the list: KIND[=NUMBER][:PREFIX], or for an LSTM or a GRU
// KIND[=ACTIVATION[/GATES]][:PREFIX].
struct LayerSpec {
  LayerKind kind = LayerKind::kLinear;
  std::optional<float> number;        // A slope, an alpha or an epsilon.
  std::optional<std::string> prefix;  // Of its tensors' names, if it has any.
  std::vector<Activation> activations = {};  // None, one or both.
};

// Items are separated by commas. The result has at least one.
absl::StatusOr<std::vector<LayerSpec>> ParseLayerSpecs(absl::string_view text);

bool IsRecurrent(LayerKind kind);

// As an item spells it, less the number: "lstm:memory".
std::string NameOf(const LayerSpec& spec);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_LAYER_SPEC_H_
