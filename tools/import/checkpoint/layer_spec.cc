#include "tools/import/checkpoint/layer_spec.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

enum class Need { kNever, kMaybe, kAlways };

struct Syntax {
  absl::string_view name;
  LayerKind kind;
  Need tensors = Need::kNever;
  Need number = Need::kNever;
};

constexpr Syntax kSyntaxes[] = {
    {"linear", LayerKind::kLinear, Need::kAlways},
    {"lstm", LayerKind::kLstm, Need::kAlways},
    {"gru", LayerKind::kGru, Need::kAlways},
    {"gru_reset_after", LayerKind::kGruResetAfter, Need::kAlways},
    {"gru_reset_before", LayerKind::kGruResetBefore, Need::kAlways},
    {"rnn_tanh", LayerKind::kRnnTanh, Need::kAlways},
    {"rnn_relu", LayerKind::kRnnRelu, Need::kAlways},
    {"batch_norm", LayerKind::kBatchNorm, Need::kAlways, Need::kMaybe},
    {"layer_norm", LayerKind::kLayerNorm, Need::kMaybe, Need::kMaybe},
    {"rms_norm", LayerKind::kRmsNorm, Need::kMaybe, Need::kMaybe},
    {"obs_norm", LayerKind::kObservationNorm, Need::kAlways, Need::kMaybe},
    {"prelu", LayerKind::kPRelu, Need::kAlways},
    {"identity", LayerKind::kIdentity},
    {"relu", LayerKind::kRelu},
    {"relu6", LayerKind::kRelu6},
    {"leaky_relu", LayerKind::kLeakyRelu, Need::kNever, Need::kAlways},
    {"elu", LayerKind::kElu, Need::kNever, Need::kMaybe},
    {"selu", LayerKind::kSelu},
    {"gelu", LayerKind::kGelu},
    {"gelu_tanh", LayerKind::kGeluTanh},
    {"mish", LayerKind::kMish},
    {"hard_sigmoid", LayerKind::kHardSigmoid, Need::kNever, Need::kAlways},
    {"hard_swish", LayerKind::kHardSwish},
    {"softsign", LayerKind::kSoftsign},
    {"silu", LayerKind::kSilu},
    {"sigmoid", LayerKind::kSigmoid},
    {"tanh", LayerKind::kTanh},
    {"softplus", LayerKind::kSoftplus},
    {"softmax", LayerKind::kSoftmax},
    {"log_softmax", LayerKind::kLogSoftmax},
};

absl::StatusOr<Syntax> FindSyntax(absl::string_view name) {
  for (const Syntax& syntax : kSyntaxes) {
    if (absl::EqualsIgnoreCase(syntax.name, name)) return syntax;
  }
  if (absl::EqualsIgnoreCase(name, "rnn")) {
    return Invalid(
        "a checkpoint does not record an RNN's activation. Write rnn_tanh, "
        "which is the default in PyTorch and Keras, or rnn_relu");
  }
  return Invalid("the kinds of layer are ",
                 absl::StrJoin(kSyntaxes, ", ",
                               [](std::string* out, const Syntax& syntax) {
                                 absl::StrAppend(out, syntax.name);
                               }));
}

// Removes the first `separator` and what follows it from `text`, and returns
// what followed.
std::optional<std::string> TakeAfter(char separator, absl::string_view& text) {
  const size_t at = text.find(separator);
  if (at == absl::string_view::npos) return std::nullopt;
  std::string rest(text.substr(at + 1));
  text = text.substr(0, at);
  return rest;
}

absl::StatusOr<LayerSpec> ParseItem(absl::string_view text, bool in_cell);

// NOLINTBEGIN(misc-no-recursion): an activation holds no others.
absl::StatusOr<std::vector<Activation>> ParseActivations(
    absl::string_view text) {
  std::vector<Activation> activations;
  for (const absl::string_view item :
       absl::StrSplit(text, absl::MaxSplits('/', 1))) {
    SM_ASSIGN_OR_RETURN(const LayerSpec spec,
                        ParseItem(item, /*in_cell=*/true));
    activations.push_back({spec.kind, spec.number.value_or(1)});
  }
  return activations;
}

absl::StatusOr<LayerSpec> ParseItem(absl::string_view text, bool in_cell) {
  LayerSpec spec;
  spec.prefix = TakeAfter(':', text);
  const std::optional<std::string> number = TakeAfter('=', text);
  SM_ASSIGN_OR_RETURN(const Syntax syntax, FindSyntax(text));
  spec.kind = syntax.kind;
  if (in_cell &&
      (spec.kind < LayerKind::kIdentity || spec.kind >= LayerKind::kSoftmax))
    return Invalid(syntax.name, " cannot be the activation of a cell");
  if (syntax.tensors == Need::kAlways) spec.prefix = spec.prefix.value_or("");
  if (syntax.tensors == Need::kNever && spec.prefix.has_value()) {
    return Invalid(syntax.name, " has no tensors, so it takes no prefix");
  }
  if (!number.has_value()) {
    if (syntax.number != Need::kAlways) return spec;
    return Invalid("frameworks differ on its slope, so give it: ",
                   spec.kind == LayerKind::kLeakyRelu
                       ? "PyTorch's default is leaky_relu=0.01"
                       : "hard_sigmoid=0.2 in Keras 2, and 0.16666667 in Keras "
                         "3 and PyTorch");
  }
  if (IsRecurrent(spec.kind) && spec.kind < LayerKind::kRnnTanh) {
    SM_ASSIGN_OR_RETURN(spec.activations, ParseActivations(*number));
    return spec;
  }
  if (syntax.number == Need::kNever)
    return Invalid(syntax.name, " takes no number");
  float value = 0;
  if (!absl::SimpleAtof(*number, &value) || !std::isfinite(value) ||
      value < 0) {
    return Invalid("what follows = must be a number, and at least 0");
  }
  spec.number = value;
  return spec;
}
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<std::vector<LayerSpec>> ParseLayerSpecs(absl::string_view text) {
  std::vector<LayerSpec> specs;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    SM_ASSIGN_OR_RETURN(specs.emplace_back(),
                        InContext(Describe("--layers item", item),
                                  ParseItem(absl::StripAsciiWhitespace(item),
                                            /*in_cell=*/false)));
  }
  if (specs.empty()) return Invalid("--layers is empty");
  return specs;
}

bool IsRecurrent(LayerKind kind) {
  return kind >= LayerKind::kLstm && kind <= LayerKind::kRnnRelu;
}

std::string NameOf(const LayerSpec& spec) {
  const Syntax* syntax = absl::c_find_if(
      kSyntaxes, [&](const Syntax& each) { return each.kind == spec.kind; });
  if (!spec.prefix.has_value()) return std::string(syntax->name);
  return absl::StrCat(syntax->name, ":", *spec.prefix);
}

}  // namespace sparse_matmul::internal
