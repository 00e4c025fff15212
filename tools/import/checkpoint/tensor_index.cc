#include "tools/import/checkpoint/tensor_index.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {

std::string CanonicalName(absl::string_view name) {
  const std::string dotted = absl::StrReplaceAll(absl::StripSuffix(name, ":0"),
                                                 {{"/", "."}, {",", "."}});
  return std::string(absl::StripSuffix(dotted, "."));
}

std::string JoinName(absl::string_view prefix, absl::string_view leaf) {
  return absl::StrCat(prefix, prefix.empty() ? "" : ".", leaf);
}

absl::StatusOr<TensorIndex> TensorIndex::Create(const NamedArrays& arrays) {
  TensorIndex index;
  for (const auto& tensor : arrays) {
    const auto [entry, added] =
        index.entries_.emplace(CanonicalName(tensor.first), Entry{&tensor});
    if (!added) {
      return Invalid(Describe("tensor", tensor.first), " and ",
                     Describe("tensor", entry->second.tensor->first),
                     " are two spellings of one name");
    }
  }
  return index;
}

bool TensorIndex::Has(const std::string& name) const {
  return IsStored(name) || IsStored(name + "_orig") || IsStored(name + "_v") ||
         IsParametrized(name);
}

absl::StatusOr<Array> TensorIndex::Take(const std::string& name) {
  if (IsStored(name + "_orig")) return TakePruned(name);
  if (IsStored(name)) return TakeStored(name, /*is_mask=*/false);
  if (IsParametrized(name)) {
    return Invalid(
        Describe("tensor", name),
        " is saved under \"parametrizations\", as it was before masking. Call "
        "the sparsifier's squash_mask() before saving, or for any other "
        "parametrization, "
        "torch.nn.utils.parametrize.remove_parametrizations()");
  }
  if (IsStored(name + "_v")) {
    return Invalid(Describe("tensor", name),
                   " is saved as a weight norm. Call "
                   "torch.nn.utils.remove_weight_norm() before saving");
  }
  return Invalid("there is no ", Describe("tensor", name),
                 ". Leave out --layers to list the tensors");
}

std::vector<std::string> TensorIndex::NamesUnder(
    const std::string& prefix) const {
  const std::string start = JoinName(prefix, "");
  std::vector<std::string> names;
  for (auto it = entries_.lower_bound(start);
       it != entries_.end() && absl::StartsWith(it->first, start); ++it) {
    names.push_back(it->first.substr(start.size()));
  }
  return names;
}

std::vector<std::string> TensorIndex::Unused() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (!entry.used) names.push_back(entry.tensor->first);
  }
  return names;
}

const StoredArray* TensorIndex::Find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second.tensor->second;
}

bool TensorIndex::IsParametrized(const std::string& name) const {
  const size_t leaf = name.rfind('.') + 1;  // Zero if there is no dot.
  const std::string original =
      absl::StrCat(name.substr(0, leaf), "parametrizations.", name.substr(leaf),
                   ".original");
  return IsStored(original) || IsStored(original + "0");
}

absl::StatusOr<Array> TensorIndex::TakeStored(const std::string& name,
                                              bool is_mask) {
  Entry& entry = entries_.at(name);
  entry.used = true;
  const StoredArray& stored = entry.tensor->second;
  const std::string what = Describe("tensor", entry.tensor->first);
  SM_RETURN_IF_ERROR(InContext(what, stored.unusable));
  if (!stored.is_float() && !(is_mask && stored.type == StoredType::kByte)) {
    return Invalid(what, " has ", Describe("dtype", stored.dtype),
                   ". Save the real numbers that it stands for as float32, "
                   "with any quantisation undone");
  }
  SM_RETURN_IF_ERROR(InContext(what, CheckFinite(stored.array)));
  return stored.array;
}

absl::StatusOr<Array> TensorIndex::TakePruned(const std::string& name) {
  const std::string mask_name = name + "_mask";
  if (!IsStored(mask_name)) {
    return Invalid(Describe("tensor", name + "_orig"), " has no ",
                   Describe("mask", mask_name),
                   ". Call torch.nn.utils.prune.remove() or "
                   "remove_spectral_norm() before saving");
  }
  SM_ASSIGN_OR_RETURN(Array weights,
                      TakeStored(name + "_orig", /*is_mask=*/false));
  SM_ASSIGN_OR_RETURN(const Array mask,
                      TakeStored(mask_name, /*is_mask=*/true));
  if (mask.shape != weights.shape) {
    return Invalid(Describe("tensor", mask_name), " has shape ",
                   Bracketed(mask.shape), " instead of ",
                   Bracketed(weights.shape));
  }
  for (size_t i = 0; i < mask.values.size(); ++i)
    weights.values[i] *= mask.values[i];
  return weights;
}

}  // namespace sparse_matmul::internal
