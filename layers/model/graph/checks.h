// What validating an operation is made of.

#ifndef LAYERS_MODEL_GRAPH_CHECKS_H_
#define LAYERS_MODEL_GRAPH_CHECKS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

// In these two, `what` starts the message.
absl::Status CheckCount(const char* what, size_t given, size_t count);
// Requires `numbers` to be `count` finite floats.
absl::Status CheckFloats(const char* what, absl::Span<const float> numbers,
                         size_t count);

// Requires `function` to be among the `count` of its enumeration.
absl::Status CheckFunction(int function, int count);

// The sizes of a node's values. There is at least one output.
struct NodeSizes {
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;

  int64_t output() const { return outputs[0]; }

  // The size nearest the first input's that has a run for each output.
  int64_t WholeRuns() const;

  // Requires the sizes to be these.
  absl::Status Expect(const std::vector<int64_t>& wanted_inputs,
                      const std::vector<int64_t>& wanted_outputs) const;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_CHECKS_H_
