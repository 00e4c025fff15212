// Finds a checkpoint's tensors by name, and remembers which were used.

#ifndef TOOLS_IMPORT_CHECKPOINT_TENSOR_INDEX_H_
#define TOOLS_IMPORT_CHECKPOINT_TENSOR_INDEX_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// The one spelling of a name or prefix: parts are joined by dots, not by
// slashes or commas, and TensorFlow's ":0" is dropped.
std::string CanonicalName(absl::string_view name);

// "prefix.leaf", or "leaf" under the empty prefix.
std::string JoinName(absl::string_view prefix, absl::string_view leaf);

// Its functions take canonical names.
class TensorIndex {
 public:
  // `arrays` must outlive the index.
  static absl::StatusOr<TensorIndex> Create(const NamedArrays& arrays);

  // Whether the checkpoint has this parameter, in any form that `Take` knows.
  bool Has(const std::string& name) const;

  // The finite values of a parameter. One that torch.nn.utils.prune has split
  // into NAME_orig and NAME_mask is their product, and a weight norm is folded.
  // Any other parametrization is an error that says how to remove it.
  absl::StatusOr<Array> Take(const std::string& name);

  // The tensor that is stored under just this name, or null. This is no use of
  // it.
  const StoredArray* Find(const std::string& name) const;

  // What follows "prefix." in each name that starts so.
  std::vector<std::string> NamesUnder(const std::string& prefix) const;

  // The stored prefix that a user means. It may lie within wrappers that the
  // model's source does not show, such as "module." and "state_dict.".
  absl::StatusOr<std::string> Resolve(const std::string& prefix) const;

  // The tensors that were never taken, as the file names them.
  std::vector<std::string> Unused() const;

 private:
  struct Entry {
    const NamedArrays::value_type* tensor = nullptr;
    bool used = false;
  };

  TensorIndex() = default;

  bool IsStored(const std::string& name) const {
    return entries_.count(name) != 0;
  }
  bool IsParametrized(const std::string& name) const;
  absl::StatusOr<Array> TakeStored(const std::string& name, bool is_mask);
  absl::StatusOr<Array> TakeMasked(const std::string& name,
                                   const std::string& mask_name);
  absl::StatusOr<Array> TakePlain(const std::string& name);
  absl::StatusOr<Array> TakeNormed(const std::string& lengths,
                                   const std::string& directions);

  std::map<std::string, Entry> entries_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_TENSOR_INDEX_H_
