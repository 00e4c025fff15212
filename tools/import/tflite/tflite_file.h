// A TensorFlow Lite file, with every index checked and its constants decoded.

#ifndef TOOLS_IMPORT_TFLITE_TFLITE_FILE_H_
#define TOOLS_IMPORT_TFLITE_TFLITE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/tensor.h"
#include "tools/import/tflite/stored_tensor.h"

namespace sparse_matmul::internal::importer::tflite_reader {

struct FileTensor {
  std::string name;
  schema::Type type = schema::Type::Float32;
  Shape shape;
  Shape signature;  // Empty, or the shape with -1 for a dynamic axis.
  bool is_variable = false;
  bool is_quantised = false;
  Interval range;  // What its type can stand for, if so.
  // Quantised numbers count as floats.
  std::optional<IntegerType> integer_type;
  std::optional<Tensor> constant;
};

inline constexpr int kLeftOut = -1;

struct FileNode {
  int code = 0;
  std::string custom_name;
  std::vector<int64_t> inputs;  // Each is a tensor, or kLeftOut.
  std::vector<int64_t> outputs;
  const schema::Node* table = nullptr;  // For its options.
};

struct Subgraph {
  std::vector<FileTensor> tensors;
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
  std::vector<FileNode> nodes;
};

struct TfliteFile {
  std::vector<Subgraph> subgraphs;
  size_t main = 0;                           // The subgraph that is converted.
  int64_t elements = 0;                      // In all its constants.
  std::map<size_t, std::string> signatures;  // By their subgraphs.
};

// The result points into `bytes`, which are aligned as any allocation is.
absl::StatusOr<TfliteFile> ParseTfliteFile(absl::Span<const uint8_t> bytes);

}  // namespace sparse_matmul::internal::importer::tflite_reader

#endif  // TOOLS_IMPORT_TFLITE_TFLITE_FILE_H_
