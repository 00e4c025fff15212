// The layers and functions of PyTorch that a checkpoint's model can have.

#ifndef TOOLS_IMPORT_PYTORCH_KNOWN_LAYERS_H_
#define TOOLS_IMPORT_PYTORCH_KNOWN_LAYERS_H_

#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/pytorch/pickle.h"
#include "tools/import/pytorch/script.h"

namespace sparse_matmul::internal::pytorch {

// `words` have spaces between them.
bool IsAmong(absl::string_view word, absl::string_view words);

// Such as "Linear", for a module's class or a function's dotted name.
absl::string_view LastName(absl::string_view name);

// Whether the class is one of torch.nn's.
bool IsStandard(const Value& module);

// Whether it has any but those of weight norm and pruning.
bool HasHooks(const Value& module, const ScriptClass& code);

// The layer that a module is, going by its class, less the prefix. `code` is
// empty unless it is TorchScript. Dropout and the like are kIdentity.
std::optional<LayerSpec> LayerOfModule(const Value& module,
                                       const ScriptClass& code);

// The same for a call, whose `settings` are the arguments after the first, as
// they are written. The name has no underscore at its end.
std::optional<LayerSpec> LayerOfCall(
    absl::string_view function, const std::vector<absl::string_view>& settings);

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_KNOWN_LAYERS_H_
