#include "tools/import/pytorch/known_layers.h"

#include <cmath>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Settings = std::vector<absl::string_view>;

// Classes and functions have the same names, but for case and underscores.
std::string Folded(absl::string_view name) {
  return absl::AsciiStrToLower(absl::StrReplaceAll(name, {{"_", ""}}));
}

std::optional<float> AsNumber(absl::string_view text) {
  float number = 0;
  return absl::SimpleAtof(text, &number) && std::isfinite(number)
             ? std::optional(number)
             : std::nullopt;
}

// An attribute's value as code would write it, or else empty.
std::string Attribute(const Value& module, const ScriptClass& code,
                      absl::string_view name) {
  if (const auto found = code.constants.find(name);
      found != code.constants.end())
    return std::string(found->second);
  const Value* value = module.Find(name);
  if (value == nullptr) return "";
  return value->kind == Value::Kind::kNumber
             ? absl::StrFormat("%.9g", value->number)
             : std::string(value->text);
}

// A trace only has it in the call, where it is the last fraction, or left out.
std::optional<float> EpsilonOf(const Value& module, const ScriptClass& code) {
  if (const std::string given = Attribute(module, code, "eps"); !given.empty())
    return AsNumber(given);
  const size_t call = code.source.find("_norm(");
  if (call == absl::string_view::npos) return std::nullopt;
  std::optional<float> epsilon;
  const absl::string_view line =
      code.source.substr(call, code.source.find('\n', call) - call);
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" ,()="))) {
    if (word.find_first_of(".e") != absl::string_view::npos &&
        AsNumber(word).has_value())
      epsilon = AsNumber(word);
  }
  return epsilon;
}

std::optional<LayerSpec> WeightedLayer(const std::string& name,
                                       const Value& module,
                                       const ScriptClass& code) {
  const auto layer = [](LayerKind kind, std::optional<float> number = {}) {
    return LayerSpec{kind, number, ""};
  };
  if (IsAmong(name, "linear parametrizedlinear"))
    return layer(LayerKind::kLinear);
  if (IsAmong(name, "lstm lstmcell")) return layer(LayerKind::kLstm);
  if (IsAmong(name, "gru grucell")) return layer(LayerKind::kGru);
  if (IsAmong(name, "rnn rnncell")) {
    const std::string said =
        Attribute(module, code, name == "rnn" ? "mode" : "nonlinearity");
    const bool relu = said.empty() ? absl::StrContains(code.source, "rnn_relu")
                                   : absl::EndsWithIgnoreCase(said, "relu");
    return layer(relu ? LayerKind::kRnnRelu : LayerKind::kRnnTanh);
  }
  if (name == "prelu") return layer(LayerKind::kPRelu);
  if (name == "batchnorm1d")
    return layer(LayerKind::kBatchNorm, EpsilonOf(module, code));
  if (name != "layernorm" && name != "rmsnorm") return std::nullopt;
  const bool centers = name == "layernorm";
  LayerSpec norm = layer(centers ? LayerKind::kLayerNorm : LayerKind::kRmsNorm,
                         EpsilonOf(module, code));
  const Value* parameters = module.Find("_parameters");
  const Value* weight =
      (parameters != nullptr ? parameters : &module)->Find("weight");
  if (weight == nullptr || weight->kind == Value::Kind::kNone) {
    norm.prefix.reset();
    norm.number = norm.number.value_or(centers ? 1e-5F : 0x1p-23F);
  }
  return norm;
}

// rsl_rl's, which has many copies. Some of those do more.
std::optional<LayerSpec> ObservationNorm(const Value& module,
                                         const ScriptClass& code) {
  std::vector<absl::string_view> calls;
  if (const auto forward = code.methods.find("forward");
      forward != code.methods.end()) {
    for (const absl::string_view line : forward->second.lines) {
      for (absl::string_view word :
           absl::StrSplit(line, absl::ByAnyChar(" ("))) {
        if (absl::StrContains(word, "torch.")) calls.push_back(LastName(word));
      }
    }
  }
  absl::c_sort(calls);
  const std::optional<float> epsilon = AsNumber(Attribute(module, code, "eps"));
  const bool is_known =
      code.methods.empty()
          ? absl::StartsWith(module.text, "rsl_rl.")
          : calls == std::vector<absl::string_view>{"add", "div", "sub"};
  if (!is_known || !epsilon.has_value()) return std::nullopt;
  return LayerSpec{LayerKind::kObservationNorm, epsilon, ""};
}

}  // namespace

bool IsAmong(absl::string_view word, absl::string_view words) {
  return absl::c_linear_search(absl::StrSplit(words, ' '), word);
}

absl::string_view LastName(absl::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

bool IsStandard(const Value& module) {
  return absl::StartsWith(absl::StripPrefix(module.text, "__torch__."),
                          "torch.nn.");
}

bool HasHooks(const Value& module, const ScriptClass& code) {
  for (const char* key : {"_forward_hooks", "_forward_pre_hooks"}) {
    if (absl::StrContains(code.source, absl::StrCat("_", key, "__ = [\"")))
      return true;
    const Value* hooks = module.Find(key);
    if (hooks != nullptr &&
        absl::c_any_of(hooks->members, [](const auto& hook) {
          return !absl::StartsWith(hook.second->text, "torch.nn.utils.");
        }))
      return true;
  }
  return false;
}

std::optional<LayerSpec> LayerOfModule(const Value& module,
                                       const ScriptClass& code) {
  const std::string name = Folded(LastName(module.text));
  if (name == "empiricalnormalization") return ObservationNorm(module, code);
  if (!IsStandard(module)) return std::nullopt;
  if (IsAmong(name, "identity dropout dropout1d alphadropout flatten"))
    return LayerSpec{LayerKind::kIdentity, {}, {}};
  if (std::optional<LayerSpec> layer = WeightedLayer(name, module, code))
    return layer;
  // The code of an activation calls its function, with all its settings.
  if (!code.methods.empty()) return std::nullopt;
  std::vector<std::string> settings;
  for (const char* key : {"negative_slope", "alpha", "beta", "threshold",
                          "approximate", "dim", "min_val", "max_val"}) {
    if (std::string value = Attribute(module, code, key); !value.empty())
      settings.push_back(std::move(value));
  }
  return LayerOfCall(name, {settings.begin(), settings.end()});
}

std::optional<LayerSpec> LayerOfCall(absl::string_view function,
                                     const Settings& settings) {
  constexpr std::pair<absl::string_view, LayerKind> kPlain[] = {
      {"relu", LayerKind::kRelu},          {"relu6", LayerKind::kRelu6},
      {"selu", LayerKind::kSelu},          {"silu", LayerKind::kSilu},
      {"mish", LayerKind::kMish},          {"sigmoid", LayerKind::kSigmoid},
      {"tanh", LayerKind::kTanh},          {"softsign", LayerKind::kSoftsign},
      {"hardswish", LayerKind::kHardSwish}};
  const std::string name = Folded(function);
  const auto layer = [](LayerKind kind, std::optional<float> number = {}) {
    return LayerSpec{kind, number, {}};
  };
  const auto setting = [&](size_t i, float otherwise) {
    return i < settings.size() ? AsNumber(settings[i]) : otherwise;
  };
  for (const auto& [known, kind] : kPlain) {
    if (name == known) return layer(kind);
  }
  // Its flag says whether it is training.
  if (name == "dropout" && (settings.size() < 2 || settings[1] != "True"))
    return layer(LayerKind::kIdentity);
  if (name == "hardsigmoid") return layer(LayerKind::kHardSigmoid, 1.0F / 6);
  if (name == "leakyrelu" && setting(0, 0.01F))
    return layer(LayerKind::kLeakyRelu, setting(0, 0.01F));
  if (name == "elu" && setting(0, 1))
    return layer(LayerKind::kElu, setting(0, 1));
  if (name == "gelu")
    return layer(absl::c_linear_search(settings, "tanh") ? LayerKind::kGeluTanh
                                                         : LayerKind::kGelu);
  if (name == "softplus" && setting(0, 1) == 1 && setting(1, 20) >= 20)
    return layer(LayerKind::kSoftplus);
  if (name == "hardtanh" && setting(0, -1) == 0 && setting(1, 1) == 6)
    return layer(LayerKind::kRelu6);
  if (IsAmong(name, "softmax logsoftmax") && setting(0, 0).value_or(0) != 0) {
    // Its number is the axis, for the caller to judge.
    return layer(
        name == "softmax" ? LayerKind::kSoftmax : LayerKind::kLogSoftmax,
        setting(0, 0));
  }
  return std::nullopt;
}

}  // namespace sparse_matmul::internal::pytorch
