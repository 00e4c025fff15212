#include "tools/import/checkpoint/choose_layers.h"

#include <algorithm>
#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

using Specs = std::vector<LayerSpec>;

// As --layers takes them.
std::string Spelled(const Specs& specs) {
  return Describe(
      "--layers",
      absl::StrJoin(specs, ",", [](std::string* out, const LayerSpec& spec) {
        *out += NameOf(LayerSpec{spec.kind, {}, {}});
        if (spec.number.has_value()) absl::StrAppend(out, "=", *spec.number);
        if (spec.prefix.has_value()) absl::StrAppend(out, ":", *spec.prefix);
      }));
}

std::vector<std::string> PrefixesOf(const Specs& specs) {
  std::vector<std::string> prefixes;
  for (const LayerSpec& spec : specs) {
    if (spec.prefix.has_value())
      prefixes.push_back(CanonicalName(*spec.prefix));
  }
  return prefixes;
}

// A list of the file's own layers may end differently, but must agree up to the
// last that has tensors. It takes from the file the numbers that it leaves out.
absl::Status AgreeWith(const Specs& chain, Specs& given) {
  if (PrefixesOf(chain) != PrefixesOf(given)) return absl::OkStatus();
  size_t left = PrefixesOf(chain).size();
  for (size_t i = 0; i < std::min(chain.size(), given.size()); ++i) {
    const LayerKind kind = given[i].kind == LayerKind::kGruResetAfter
                               ? LayerKind::kGru
                               : given[i].kind;
    if (kind != chain[i].kind) {
      if (left == 0) break;
      return Invalid("its code computes ", Spelled(chain),
                     ". Leave out --layers to convert that");
    }
    if (!given[i].number.has_value()) given[i].number = chain[i].number;
    if (chain[i].prefix.has_value()) --left;
  }
  return absl::OkStatus();
}

// rsl_rl and rl_games save beside a policy what its observations go through
// first.
absl::Status AddObservationNorm(const TensorIndex& tensors, Specs& specs,
                                std::vector<std::string>& notes) {
  const std::vector<std::string> listed = PrefixesOf(specs);
  if (listed.empty() || absl::c_any_of(specs, [](const LayerSpec& spec) {
        return spec.kind == LayerKind::kObservationNorm;
      }))
    return absl::OkStatus();
  std::vector<std::string> norms;
  for (const std::string& name : tensors.NamesUnder("")) {
    absl::string_view prefix = name;
    const bool is_norm =
        absl::ConsumeSuffix(&prefix, "._std")
            ? absl::StrContains(prefix, "obs_norm") || prefix == "normalizer"
            : absl::ConsumeSuffix(&prefix, ".running_var") &&
                  absl::EndsWith(prefix, "running_mean_std");
    if (is_norm && !absl::c_linear_search(listed, prefix) &&
        IsCritics(prefix) == IsCritics(listed[0]))
      norms.emplace_back(prefix);
  }
  if (norms.empty()) return absl::OkStatus();
  if (norms.size() > 1) {
    return Invalid("its input may go through", Describe("", norms[0]), " or",
                   Describe("", norms[1]),
                   ". Begin --layers with obs_norm:PREFIX");
  }
  specs.insert(specs.begin(), {LayerKind::kObservationNorm, {}, norms[0]});
  notes.push_back(absl::StrCat("The input first goes through the ",
                               Describe("normaliser", norms[0]), "."));
  return absl::OkStatus();
}

}  // namespace

bool IsCritics(absl::string_view prefix) {
  const std::string own =
      absl::StrReplaceAll(prefix, {{"actor_critic", ""}, {"actorcritic", ""}});
  return absl::StrContains(own, "critic") ||
         absl::StrContains(own, "privileged") ||
         absl::EndsWith(own, "memory_c.rnn");
}

absl::StatusOr<Specs> ChooseLayers(const std::optional<std::string>& layers,
                                   const Recorded& recorded,
                                   const TensorIndex& tensors,
                                   std::vector<std::string>& notes) {
  if (!layers.has_value()) {
    notes.push_back(
        absl::StrCat("Read from the file: ", Spelled(*recorded.chain), "."));
    return recorded.chain;
  }
  SM_ASSIGN_OR_RETURN(Specs specs, ParseLayerSpecs(*layers));
  for (LayerSpec& spec : specs) {
    if (!spec.prefix.has_value()) continue;
    const std::string given = CanonicalName(*spec.prefix);
    SM_ASSIGN_OR_RETURN(std::string stored, tensors.Resolve(given));
    if (recorded.aliases.count(given) != 0 &&
        tensors.NamesUnder(stored).empty())
      stored = recorded.aliases.at(given);
    if (stored != given) spec.prefix = stored;
  }
  SM_RETURN_IF_ERROR(AddObservationNorm(tensors, specs, notes));
  if (recorded.chain.ok()) {
    SM_RETURN_IF_ERROR(AgreeWith(*recorded.chain, specs));
  } else {
    notes.push_back(absl::StrCat("Check that the list is the whole model: ",
                                 recorded.chain.status().message(), "."));
  }
  return specs;
}

}  // namespace sparse_matmul::internal
