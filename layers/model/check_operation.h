// Validates one operation, apart from the graph around it.

#ifndef LAYERS_MODEL_CHECK_OPERATION_H_
#define LAYERS_MODEL_CHECK_OPERATION_H_

#include <cstddef>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "layers/model/ops/operations.h"

namespace sparse_matmul::internal {

// `inputs` and `outputs` are the sizes of the node's values.
absl::Status CheckOperation(const Operation& operation,
                            const std::vector<int>& inputs,
                            const std::vector<int>& outputs);

// Requires `numbers` to be `count` finite floats. `what` starts the message.
absl::Status CheckFloats(const char* what, absl::Span<const float> numbers,
                         size_t count);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_CHECK_OPERATION_H_
