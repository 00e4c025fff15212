// Turns an ONNX graph into ours, having found which axis, if any, is time.

#ifndef TOOLS_IMPORT_ONNX_TRANSLATE_H_
#define TOOLS_IMPORT_ONNX_TRANSLATE_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/inputs.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

struct PortShape {
  Shape shape;
  bool is_sequence = false;  // It has the time axis, so it is not state.
};

struct Translation {
  // It has a port for each variable input and each output, whether data or
  // state. It has not been simplified or validated.
  Graph graph;
  std::vector<PortShape> inputs;
  std::vector<PortShape> outputs;
  std::vector<std::string> notes;
  // Values that have to become state, each with the node that needs it.
  std::map<int, std::string> carried;
  std::vector<Recurrence> recurrences;
};

// The time axis is sought among the dynamic axes of `inputs.variables[leader]`,
// and then among any that are named like time.
absl::StatusOr<Translation> Translate(const OnnxFile& file,
                                      const Inputs& inputs, size_t leader);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_TRANSLATE_H_
