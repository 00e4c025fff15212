#include "tools/import/checkpoint/list_layers.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/read_layers.h"

namespace sparse_matmul::internal {
namespace {

// A kind that some tensors may fit, with all else that would save the same.
struct Reading {
  LayerKind kind;
  const char* text;
};

// The prefix of each layer, or of whatever else the tensors belong to.
std::set<std::string> FindPrefixes(const TensorIndex& tensors) {
  std::set<std::string> prefixes;
  for (const std::string& name : tensors.NamesUnder("")) {
    const std::string dotted = "." + name;
    const size_t end =
        std::min(dotted.rfind('.'), dotted.find(".parametrizations."));
    prefixes.insert(end == 0 ? "" : name.substr(0, end - 1));
  }
  return prefixes;
}

// What the names under `prefix` allow. The shapes fit at most one.
std::vector<Reading> PossibleReadings(const std::string& prefix,
                                      const TensorIndex& tensors) {
  const auto has = [&](const char* leaf) {
    return tensors.Has(JoinName(prefix, leaf));
  };
  if (has("weight_hh_l0") || has("weight_hh")) {
    return {{LayerKind::kLstm, "lstm"},
            {LayerKind::kGru, "gru"},
            {LayerKind::kRnnTanh, "rnn_tanh or rnn_relu"}};
  }
  if (has("recurrent_kernel")) {
    return {
        {LayerKind::kLstm,
         "lstm, or lstm=ACTIVATION/GATES if those are not tanh and sigmoid"},
        {LayerKind::kGru,
         "gru, or gru=ACTIVATION/GATES if those are not tanh and sigmoid"},
        {LayerKind::kRnnTanh,
         "rnn_tanh or rnn_relu, if it has either activation"}};
  }
  if (has("running_mean") || has("moving_mean"))
    return {{LayerKind::kBatchNorm, "batch_norm=EPSILON"}};
  if (has("kernel"))
    return {
        {LayerKind::kLinear, "linear, and then the Dense's own activation"}};
  const Reading norm = {
      LayerKind::kLayerNorm,
      has("bias") || has("beta")
          ? "layer_norm=EPSILON, unless it is a group or instance norm"
          : "rms_norm=EPSILON, prelu, or layer_norm=EPSILON with no bias"};
  if (has("_mean")) return {{LayerKind::kObservationNorm, "obs_norm=EPSILON"}};
  if (has("alpha")) return {{LayerKind::kPRelu, "prelu"}};
  if (has("gamma") || has("beta")) return {norm};
  if (!has("weight")) return {};
  return {{LayerKind::kLinear,
           has("bias") ? "linear" : "linear, unless it is an embedding"},
          norm};
}

// The line for the reading that fits, or else the most telling error.
absl::StatusOr<std::string> DescribeLayer(const std::string& prefix,
                                          const std::vector<Reading>& readings,
                                          TensorIndex& tensors) {
  absl::Status error;
  for (const auto& [kind, text] : readings) {
    const auto layers = ReadLayers({kind, {}, prefix}, tensors);
    if (layers.ok()) {
      return absl::StrCat("  ", Describe("prefix", prefix), ", ",
                          layers->front().inputs, " to ",
                          layers->back().outputs, ": ", text, "\n");
    }
    if (error.ok() || absl::IsFailedPrecondition(error))
      error = layers.status();
  }
  return error;
}

}  // namespace

std::string ListLayers(TensorIndex& tensors) {
  std::string lines;
  std::string left_out;
  for (const std::string& prefix : FindPrefixes(tensors)) {
    const std::vector<Reading> readings = PossibleReadings(prefix, tensors);
    if (readings.empty()) continue;
    const auto line = DescribeLayer(prefix, readings, tensors);
    if (line.ok()) {
      lines += *line;
    } else {
      absl::StrAppend(&left_out, "Cannot read ", line.status().message(),
                      ".\n");
    }
  }
  if (lines.empty()) {
    return absl::StrCat(
        left_out,
        "No layer was found. Save each tensor under its PyTorch or Keras name, "
        "as np.savez(path, **{\"fc.weight\": w, \"fc.bias\": b}) does");
  }
  return absl::StrCat(
      "They fit these layers, which are sorted by name:\n", lines, left_out,
      "The file records neither their order nor the activations, so take those "
      "from the model's source. Give each layer as KIND:PREFIX and each "
      "activation by its name, in order and with commas between. For any model "
      "that is not such a chain, export to ONNX");
}

}  // namespace sparse_matmul::internal
