// Finds the tensors in what PyTorch has pickled.

#ifndef TOOLS_IMPORT_PYTORCH_TENSORS_H_
#define TOOLS_IMPORT_PYTORCH_TENSORS_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/arrays/stored_array.h"
#include "tools/import/pytorch/pickle.h"

namespace sparse_matmul::internal::pytorch {

// The size of an element of the storage that a persistent id stands for, and
// its key. The size is 0 if it is no storage.
struct StorageId {
  size_t element_bytes = 0;
  absl::string_view key;
};
StorageId IdOf(const Value& external);

// The bytes of a storage, by its key.
using Storages =
    absl::FunctionRef<absl::StatusOr<absl::string_view>(absl::string_view key)>;

// Each tensor under `root`, named as in a state dict. An optimiser's are left
// out.
absl::StatusOr<NamedArrays> CollectTensors(const Value& root, Storages storages,
                                           bool big_endian);

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_TENSORS_H_
