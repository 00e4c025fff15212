// Settles which layers a checkpoint's model has, from the user's list and the
// file.

#ifndef TOOLS_IMPORT_CHECKPOINT_CHOOSE_LAYERS_H_
#define TOOLS_IMPORT_CHECKPOINT_CHOOSE_LAYERS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/checkpoint/import_checkpoint.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

// Whether a layer belongs to a critic, going by its name.
bool IsCritics(absl::string_view prefix);

// There is `layers` or a recorded chain. In the result, prefixes are as they
// are stored. What was decided goes to `notes`.
absl::StatusOr<std::vector<LayerSpec>> ChooseLayers(
    const std::optional<std::string>& layers, const Recorded& recorded,
    const TensorIndex& tensors, std::vector<std::string>& notes);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_CHOOSE_LAYERS_H_
