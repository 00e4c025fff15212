// An ONNX file as plain data, so that only its reader sees its messages.

#ifndef TOOLS_IMPORT_ONNX_ONNX_FILE_H_
#define TOOLS_IMPORT_ONNX_ONNX_FILE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/source_model.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer::onnx_reader {

struct FileGraph;

// One member is filled, or none if it is an empty list or of another type.
struct Attribute {
  std::vector<double> numbers;
  // The same as `numbers`, exactly, if they are integers.
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
  std::optional<Tensor> tensor;
  std::shared_ptr<const FileGraph> graph;
};

struct FileNode {
  // Its first number or string, or `otherwise` if there is no such attribute.
  double Number(const std::string& attribute, double otherwise) const;
  int64_t Integer(const std::string& attribute, int64_t otherwise) const;
  std::string String(const std::string& attribute, const char* otherwise) const;
  // Empty if there is no such attribute.
  const Attribute& Get(const std::string& attribute) const;
  std::vector<int64_t> Integers(const std::string& attribute) const;
  bool Has(const std::string& attribute) const;

  std::string name;  // That of its first output, if the file gives none.
  std::string type;  // With its domain in front, if that is not ONNX's own.
  std::vector<std::string> inputs;  // Those that are left out are empty.
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
};

enum class NumberKind { kFloat, kInteger, kBoolean, kOther };

// The kind of one of TensorProto's data types.
NumberKind KindOfType(int64_t data_type);

struct FileInput {
  std::string name;
  NumberKind kind = NumberKind::kOther;
  std::optional<std::vector<SourceAxis>> axes;  // None if the rank is unknown.
  int64_t data_type = 0;                        // One of TensorProto's.
};

struct FileGraph {
  std::vector<FileInput> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Tensor> initializers;
  std::vector<FileNode> nodes;
  // The inputs, initializers, constants and casts that are float64.
  std::vector<std::string> float64;
};

struct OnnxFile {
  FileGraph graph;
  int64_t opset = 0;
  int64_t elements = 0;  // In all its tensors.
  std::vector<std::string> side_files;
};

// Side files are read from beside `path`, and refused if that is empty.
absl::StatusOr<OnnxFile> ParseOnnxFile(const std::string& path,
                                       absl::Span<const uint8_t> bytes);

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_ONNX_FILE_H_
