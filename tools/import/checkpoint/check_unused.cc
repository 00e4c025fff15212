#include "tools/import/checkpoint/check_unused.h"

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {
namespace {

using Words = std::initializer_list<absl::string_view>;

bool IsOneOf(absl::string_view word, Words words) {
  return absl::c_linear_search(words, word);
}

// A canonical name, cut at its last dot.
struct Name {
  explicit Name(const std::string& whole) {
    const size_t dot = whole.rfind('.');
    if (dot != std::string::npos) parent = whole.substr(0, dot);
    leaf = whole.substr(dot + 1);
  }

  // Whether one of the words between the leaf's underscores is among `words`.
  bool Says(Words words) const {
    const std::vector<absl::string_view> own = absl::StrSplit(leaf, '_');
    return absl::c_find_first_of(own, words) != own.end();
  }

  std::string parent;
  std::string leaf;
};

// Such as "h0", "init_h", or the "hidden_state" that a module keeps for itself.
bool IsInitialState(const Name& name) {
  const bool initial = name.Says({"init", "initial"});
  const bool state = name.Says({"state", "states"});
  return name.Says({"h0", "c0", "hidden0"}) ||
         IsOneOf(name.leaf, {"h_0", "c_0", "hidden", "hx", "cx"}) ||
         (initial && state) ||
         ((initial || state) &&
          name.Says({"h", "c", "hidden", "cell", "rnn", "lstm", "gru"}));
}

// Whether `weights` are as multiplying them by `mask` would leave them.
bool IsMasked(const StoredArray* weights, const Array& mask) {
  return weights != nullptr && weights->array.shape == mask.shape &&
         absl::c_equal(
             weights->array.values, mask.values,
             [](float weight, float kept) { return weight * kept == weight; });
}

// Whether the model gives the same results without the tensor, wherever it is.
bool HasNoEffect(const std::string& whole, const TensorIndex& tensors) {
  const Name name(whole);
  const StoredArray& stored = *tensors.Find(whole);
  // What training, profilers and dropout keep for themselves.
  if (IsOneOf(name.leaf, {"num_batches_tracked", "total_ops", "total_params",
                          "seed_generator_state", "pruning_step"})) {
    return true;
  }
  if (IsOneOf(name.leaf, {"_var", "count"}) &&
      (tensors.Find(JoinName(name.parent, "_std")) != nullptr ||
       tensors.Find(JoinName(name.parent, "running_var")) != nullptr))
    return true;
  // PyTorch computes it anew from the original and the mask, or a weight norm.
  if (tensors.Find(whole + "_orig") != nullptr ||
      (tensors.Find(whole + "_g") != nullptr &&
       tensors.Find(whole + "_v") != nullptr))
    return true;
  // A count, or what is no tensor at all.
  if (stored.type == StoredType::kOther) return stored.array.shape.empty();
  // TensorFlow's pruning keeps a mask and a threshold beside each kernel.
  if (IsOneOf(name.leaf, {"mask", "threshold"})) {
    const StoredArray* mask = tensors.Find(JoinName(name.parent, "mask"));
    return mask != nullptr &&
           absl::c_any_of(
               Words{"kernel", "weight"}, [&](absl::string_view leaf) {
                 return IsMasked(tensors.Find(JoinName(name.parent, leaf)),
                                 mask->array);
               });
  }
  if (absl::string_view masked = whole; absl::ConsumeSuffix(&masked, "_mask"))
    return IsMasked(tensors.Find(std::string(masked)), stored.array);
  return (IsInitialState(name) || name.Says({"state", "states", "hidden"})) &&
         absl::c_all_of(stored.array.values, [](float x) { return x == 0; });
}

bool IsWithin(const std::string& whole, const std::string& prefix) {
  if (!prefix.empty()) return absl::StartsWith(whole, prefix + ".");
  // A layer with no prefix shares the top level with all else that was saved.
  const Name name(whole);
  return absl::StartsWith(whole, "lora_") ||
         (name.parent.empty() && !name.Says({"decay"}) &&
          name.Says({"weight", "bias", "kernel", "gamma", "beta", "mask",
                     "scale", "running", "moving"}));
}

// The 2 of "net.2" or "net.2.weight", if `parent` is "net".
std::optional<int> NumberUnder(const std::string& parent,
                               absl::string_view whole) {
  int number = 0;
  if (absl::ConsumePrefix(&whole, JoinName(parent, "")) &&
      absl::SimpleAtoi(whole.substr(0, whole.find('.')), &number)) {
    return number;
  }
  return std::nullopt;
}

// As "net.1.weight" is between "net.0" and "net.2" in an nn.Sequential.
bool IsBetween(const std::string& whole, const std::string& before,
               const std::string& after) {
  const std::string parent = Name(before).parent;
  const std::optional<int> first = NumberUnder(parent, before);
  const std::optional<int> own = NumberUnder(parent, whole);
  return first.has_value() && first < own && own < NumberUnder(parent, after);
}

// How the tensor is a part of the layer that `spec` names, or of the way to it
// from `previous`. Empty if it is not.
std::string PartPlayed(const std::string& whole, const LayerSpec& spec,
                       const std::string& prefix, const std::string& previous) {
  const char* part = nullptr;
  const Name name(whole);
  if (IsRecurrent(spec.kind) && IsInitialState(name) &&
      absl::StartsWith(prefix + ".", JoinName(name.parent, ""))) {
    part = "is named as an initial state of ";
  } else if (IsWithin(whole, prefix)) {
    part = "belongs to ";
  } else if (IsBetween(whole, previous, prefix)) {
    part = "belongs to a layer that is not listed, just before ";
  } else {
    return "";
  }
  return absl::StrCat(part, Describe("layer", NameOf(spec)));
}

}  // namespace

absl::Status CheckUnused(absl::Span<const LayerSpec> specs,
                         const TensorIndex& tensors) {
  for (const std::string& unused : tensors.Unused()) {
    const std::string whole = CanonicalName(unused);
    if (HasNoEffect(whole, tensors)) continue;
    std::string previous;
    for (const LayerSpec& spec : specs) {
      if (!spec.prefix.has_value()) continue;
      std::string prefix = CanonicalName(*spec.prefix);
      const std::string part = PartPlayed(whole, spec, prefix, previous);
      if (!part.empty()) {
        return Invalid(Describe("tensor", unused), " ", part,
                       ", but would not be used, so the result could be wrong. "
                       "Export the model to ONNX or, if it never reads that "
                       "tensor, save the checkpoint without it");
      }
      previous = std::move(prefix);
    }
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
