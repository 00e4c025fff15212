// Turns an ONNX file into a float32 graph that runs one step at a time.
// docs/convert.md says which operators are read, and how state is found.

#ifndef TOOLS_IMPORT_ONNX_IMPORT_ONNX_H_
#define TOOLS_IMPORT_ONNX_IMPORT_ONNX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

struct OnnxOptions {
  // An input, and the output that feeds it at the next step (--state).
  // With no output, the input is data.
  std::vector<std::pair<std::string, std::string>> states;
  // An input, and its shape in one step (--shape).
  std::vector<std::pair<std::string, std::vector<int64_t>>> shapes;
  // An input, and its elements or one number for them all (--set).
  std::vector<std::pair<std::string, std::vector<double>>> constants;
  // An input, and its axis to stream along, which counts from the end if it is
  // negative (--time-axis). With no axis, each step stands alone.
  std::vector<std::pair<std::string, std::optional<int>>> time_axes;
};

struct OnnxModel {
  Graph graph;                     // Valid.
  std::vector<std::string> files;  // Every file that it was read from.
  // What was decided for the user, such as state pairs. One line each.
  std::vector<std::string> notes;
};

// `bytes` is the contents of the file at `path`. An error names the file and
// the cause. If nodes cannot be run, it lists all of them, one a line.
absl::StatusOr<OnnxModel> ImportOnnx(const std::string& path,
                                     absl::Span<const uint8_t> bytes,
                                     const OnnxOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ONNX_IMPORT_ONNX_H_
