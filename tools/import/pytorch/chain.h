// Follows a module's input through its layers: by its code if it is
// TorchScript, and otherwise only through a Sequential.

#ifndef TOOLS_IMPORT_PYTORCH_CHAIN_H_
#define TOOLS_IMPORT_PYTORCH_CHAIN_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/arrays/stored_array.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/pytorch/pickle.h"

namespace sparse_matmul::internal::pytorch {

// The code of a Python module such as "__torch__.models", or nothing.
using Sources = absl::FunctionRef<absl::string_view(absl::string_view module)>;

// Empty if `root` is no module. An error says why it is no chain. Of an actor
// and a critic, the result is the actor.
absl::StatusOr<std::vector<LayerSpec>> FindChain(const Value& root,
                                                 Sources sources,
                                                 const NamedArrays& tensors);

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_CHAIN_H_
