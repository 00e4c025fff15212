#include "tools/import/checkpoint/suggest.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/read_layers.h"
#include "tools/import/shell_quote.h"

namespace sparse_matmul::internal {
namespace {

constexpr std::array kRecurrentKinds = {LayerKind::kLstm, LayerKind::kGru,
                                        LayerKind::kRnnTanh};

struct Guess {
  LayerSpec spec;
  int inputs = 0;
  int outputs = 0;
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

// What the names under `prefix` allow, the likeliest first.
std::vector<LayerKind> PossibleKinds(const std::string& prefix,
                                     const TensorIndex& tensors) {
  const auto has = [&](const char* leaf) {
    return tensors.Has(JoinName(prefix, leaf));
  };
  if (has("weight_hh_l0") || has("weight_hh") || has("recurrent_kernel")) {
    return {kRecurrentKinds.begin(), kRecurrentKinds.end()};
  }
  if (has("running_mean") || has("moving_mean")) return {LayerKind::kBatchNorm};
  if (has("gamma")) return {LayerKind::kLayerNorm};
  if (has("kernel")) return {LayerKind::kLinear};
  if (has("weight")) return {LayerKind::kLinear, LayerKind::kLayerNorm};
  return {};
}

// The first of `kinds` that can be read, or else the most telling error.
absl::StatusOr<Guess> GuessLayer(const std::string& prefix,
                                 const std::vector<LayerKind>& kinds,
                                 TensorIndex& tensors) {
  absl::Status error;
  for (const LayerKind kind : kinds) {
    const LayerSpec spec{kind, {}, prefix};
    const auto layers = ReadLayers(spec, tensors);
    if (layers.ok())
      return Guess{spec, layers->front().inputs, layers->back().outputs};
    if (error.ok() || absl::IsFailedPrecondition(error))
      error = layers.status();
  }
  return error;
}

// Sorts "fc2" before "bn2", and both before "fc10".
std::pair<std::vector<uint64_t>, bool> NumberOrder(const Guess& guess) {
  std::vector<uint64_t> numbers;
  bool in_number = false;
  for (const char c : guess.spec.prefix.value_or("")) {
    if (absl::ascii_isdigit(c)) {
      if (!in_number) numbers.push_back(0);
      numbers.back() = numbers.back() * 10 + (c - '0');
    }
    in_number = absl::ascii_isdigit(c);
  }
  const LayerKind kind = guess.spec.kind;
  return {numbers,
          kind == LayerKind::kBatchNorm || kind == LayerKind::kLayerNorm};
}

bool Chains(const std::vector<Guess>& guesses) {
  return std::adjacent_find(guesses.begin(), guesses.end(),
                            [](const Guess& a, const Guess& b) {
                              return a.outputs != b.inputs;
                            }) == guesses.end();
}

// Starts with a layer that no other size leads to, and follows the sizes.
// Layers that keep a size go before the one that leaves it, and strays go last.
std::vector<Guess> OrderBySize(std::vector<Guess> guesses) {
  std::stable_partition(guesses.begin(), guesses.end(), [](const Guess& guess) {
    return guess.inputs == guess.outputs;
  });
  std::multimap<int, Guess> by_inputs;
  std::set<int> produced;
  for (const Guess& guess : guesses) {
    by_inputs.emplace(guess.inputs, guess);
    if (guess.inputs != guess.outputs) produced.insert(guess.outputs);
  }
  const auto start = std::find_if(
      guesses.begin(), guesses.end(),
      [&](const Guess& guess) { return produced.count(guess.inputs) == 0; });
  int size = (start == guesses.end() ? guesses.front() : *start).inputs;
  std::vector<Guess> ordered;
  while (!by_inputs.empty()) {
    auto next = by_inputs.lower_bound(size);
    if (next == by_inputs.end()) next = by_inputs.begin();
    ordered.push_back(next->second);
    size = next->second.outputs;
    by_inputs.erase(next);
  }
  return ordered;
}

// A model that gives as many values as it takes, as a filter does, chains from
// any layer. It is unlikely to end with a recurrent one if it need not.
void PutRecurrentFirst(std::vector<Guess>& chain) {
  const auto is_recurrent = [](const Guess& guess) {
    return absl::c_linear_search(kRecurrentKinds, guess.spec.kind);
  };
  if (chain.back().outputs == chain.front().inputs &&
      is_recurrent(chain.back())) {
    absl::c_rotate(chain, absl::c_find_if(chain, is_recurrent));
  }
}

}  // namespace

std::string SuggestLayers(TensorIndex& tensors) {
  std::string advice;
  std::vector<Guess> guesses;
  for (const std::string& prefix : FindPrefixes(tensors)) {
    const std::vector<LayerKind> kinds = PossibleKinds(prefix, tensors);
    if (kinds.empty()) continue;
    const absl::StatusOr<Guess> guess = GuessLayer(prefix, kinds, tensors);
    if (guess.ok()) {
      guesses.push_back(*guess);
    } else {
      absl::StrAppend(&advice, "Left out ", guess.status().message(), ".\n");
    }
  }
  if (guesses.empty()) {
    return absl::StrCat(
        advice,
        "There is no layer to suggest. Save each tensor under its PyTorch or "
        "Keras "
        "name, as np.savez(path, **{\"fc.weight\": w, \"fc.bias\": b}) does");
  }
  std::stable_sort(guesses.begin(), guesses.end(),
                   [](const Guess& a, const Guess& b) {
                     return NumberOrder(a) < NumberOrder(b);
                   });
  if (!Chains(guesses)) guesses = OrderBySize(std::move(guesses));
  if (Chains(guesses)) {
    PutRecurrentFirst(guesses);
  } else {
    absl::StrAppend(
        &advice,
        "The sizes do not form one chain, so keep only the layers of one "
        "path, or export a model that branches to ONNX.\n");
  }
  const std::string spec =
      absl::StrJoin(guesses, ",", [](std::string* out, const Guess& guess) {
        out->append(NameOf(guess.spec));
      });
  return absl::StrCat(
      advice,
      "The file records neither the order nor the activations, so check this "
      "guess "
      "and add them, as in linear:fc1,relu,linear:fc2:\n  --layers ",
      ShellQuote(spec));
}

}  // namespace sparse_matmul::internal
