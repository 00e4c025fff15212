// Turns an ONNX graph into ours, having found which axis, if any, is time.

#ifndef TOOLS_IMPORT_ONNX_TRANSLATE_H_
#define TOOLS_IMPORT_ONNX_TRANSLATE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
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
  // Values that cannot become state, each with a node that keeps its own past
  // on the understanding that they stay as they are.
  std::map<int, std::string> held;
  std::vector<Recurrence> recurrences;
};

// Each dynamic axis is tried as time. It is set to 1 only if no frame along it
// depends on another, or the model carries its own state.
absl::StatusOr<Translation> Translate(const OnnxFile& file,
                                      const Inputs& inputs);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_TRANSLATE_H_
