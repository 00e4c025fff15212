#include "tools/import/checkpoint/tensor_index.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// Where PyTorch keeps the parts of a parametrized tensor.
std::string PartsOf(const std::string& name) {
  const size_t leaf = name.rfind('.') + 1;  // Zero if there is no dot.
  return absl::StrCat(name.substr(0, leaf), "parametrizations.",
                      name.substr(leaf), ".");
}

// What DataParallel and torch.compile put around a module.
bool IsWrapper(absl::string_view part) {
  return part == "module" || part == "_orig_mod";
}

absl::string_view PartAfter(absl::string_view name, absl::string_view prefix) {
  name.remove_prefix(prefix.size() + 1);
  return name.substr(0, name.find('.'));
}

// Without those, and without what a training loop puts around a model.
std::string Unwrapped(absl::string_view prefix) {
  std::string rest;
  for (const absl::string_view part : absl::StrSplit(prefix, '.')) {
    const bool holds_model =
        part == "model" || part == "state_dict" || part == "model_state_dict";
    if (!IsWrapper(part) && !(holds_model && rest.empty()))
      rest = JoinName(rest, part);
  }
  return rest;
}

}  // namespace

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
  return IsStored(name) || IsStored(name + "_orig") || IsStored(name + "_g") ||
         IsStored(name + "_v") || IsParametrized(name);
}

absl::StatusOr<Array> TensorIndex::Take(const std::string& name) {
  // A whole module also keeps the result of a weight norm, which may be stale.
  const bool is_normed = IsStored(name + "_g") && IsStored(name + "_v");
  if (IsStored(name + "_orig") || (IsStored(name) && !is_normed))
    return TakePlain(name);
  if (IsStored(name + "_g") || IsStored(name + "_v"))
    return TakeNormed(name + "_g", name + "_v");
  if (!IsParametrized(name)) return TakePlain(name);
  const std::string parts = PartsOf(name);
  if (IsStored(parts + "original1") && !IsStored(parts + "original2"))
    return TakeNormed(parts + "original0", parts + "original1");
  if (IsStored(parts + "original") && IsStored(parts + "0.mask"))
    return TakeMasked(parts + "original", parts + "0.mask");
  return Invalid(
      Describe("tensor", name),
      " is saved under \"parametrizations\", as it was before masking. Call "
      "the sparsifier's squash_mask() before saving, or for any other "
      "parametrization, "
      "torch.nn.utils.parametrize.remove_parametrizations()");
}

absl::StatusOr<std::string> TensorIndex::Resolve(
    const std::string& prefix) const {
  std::set<std::string> matches;
  const std::string wanted = Unwrapped(prefix);
  for (const auto& [name, entry] : entries_) {
    const size_t last = name.rfind('.');
    if (prefix.empty() ? last == std::string::npos
                       : absl::StartsWith(name, prefix + ".") &&
                             !IsWrapper(PartAfter(name, prefix)))
      return prefix;
    if (last == std::string::npos || name.size() > kMaxTensorName) continue;
    const std::string parent =
        name.substr(0, std::min(last, name.find(".parametrizations.")));
    if (Unwrapped(parent) == wanted) matches.insert(parent);
  }
  if (matches.size() <= 1) return matches.empty() ? prefix : *matches.begin();
  return Invalid(Describe("prefix", prefix),
                 Describe(" may mean", *matches.begin()),
                 Describe(" or", *matches.rbegin()), ". Give it in full");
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
  return IsStored(PartsOf(name) + "original") ||
         IsStored(PartsOf(name) + "original0");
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

absl::StatusOr<Array> TensorIndex::TakePlain(const std::string& name) {
  if (IsStored(name + "_orig"))
    return TakeMasked(name + "_orig", name + "_mask");
  if (IsStored(name)) return TakeStored(name, /*is_mask=*/false);
  return Invalid("there is no ", Describe("tensor", name),
                 ". Leave out --layers to list the tensors");
}

// Each length is that of a row, of a column, or of the whole tensor.
absl::StatusOr<Array> TensorIndex::TakeNormed(const std::string& lengths,
                                              const std::string& directions) {
  SM_ASSIGN_OR_RETURN(const Array g, TakePlain(lengths));
  SM_ASSIGN_OR_RETURN(Array v, TakePlain(directions));
  const size_t count = g.values.size();
  const bool is_matrix = v.shape.size() == 2;
  const bool by_row =
      is_matrix && g.shape == std::vector<int64_t>{v.shape[0], 1};
  const bool by_column =
      is_matrix && g.shape == std::vector<int64_t>{1, v.shape[1]};
  if (count != 1 && !by_row && !by_column) {
    return Invalid(Describe("tensor", lengths), " has shape ",
                   Bracketed(g.shape), ", which is no weight norm of shape ",
                   Bracketed(v.shape));
  }
  const size_t run = by_row ? v.shape[1] : 1;
  std::vector<double> squares(count);
  for (size_t i = 0; i < v.values.size(); ++i)
    squares[i / run % count] += double{v.values[i]} * v.values[i];
  for (size_t i = 0; i < v.values.size(); ++i) {
    const size_t k = i / run % count;
    if (squares[k] == 0)
      return Invalid(Describe("tensor", directions), " has a norm of zero");
    v.values[i] =
        static_cast<float>(v.values[i] / std::sqrt(squares[k]) * g.values[k]);
  }
  return v;
}

absl::StatusOr<Array> TensorIndex::TakeMasked(const std::string& name,
                                              const std::string& mask_name) {
  if (!IsStored(mask_name)) {
    return Invalid(Describe("tensor", name), " has no ",
                   Describe("mask", mask_name),
                   ". Call torch.nn.utils.prune.remove() or "
                   "remove_spectral_norm() before saving");
  }
  SM_ASSIGN_OR_RETURN(Array weights, TakeStored(name, /*is_mask=*/false));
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
