// Decodes the tensors of one ONNX file, wherever their numbers are stored.

#ifndef TOOLS_IMPORT_ONNX_TENSOR_READER_H_
#define TOOLS_IMPORT_ONNX_TENSOR_READER_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/tensor.h"
#include "tools/import/onnx/messages.h"

namespace sparse_matmul::internal::importer::onnx_reader {

// For one of TensorProto's integer or boolean data types.
IntegerType IntegerTypeOf(int64_t data_type);

class TensorReader {
 public:
  // With an empty path, it refuses tensors that are in side files.
  explicit TensorReader(std::string model_path)
      : model_path_(std::move(model_path)) {}

  // One that only checks shapes against the limits, and gives empty tensors.
  static TensorReader ShapesOnly() {
    TensorReader reader("");
    reader.shapes_only_ = true;
    return reader;
  }

  absl::StatusOr<Tensor> Read(const TensorProto& proto);
  absl::StatusOr<Tensor> Read(const SparseTensorProto& proto);

  // What has been read so far.
  int64_t elements() const { return elements_; }
  std::vector<std::string> SideFiles() const;

 private:
  // Counts a tensor towards the limit for the whole file.
  absl::Status Admit(const Shape& shape);
  absl::StatusOr<absl::Span<const uint8_t>> ExternalBytes(
      const TensorProto& proto, uint64_t expected);

  std::string model_path_;
  std::map<std::string, std::vector<uint8_t>> side_files_;
  int64_t elements_ = 0;
  bool shapes_only_ = false;
};

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_TENSOR_READER_H_
