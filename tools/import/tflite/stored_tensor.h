// Decodes the data of a constant.

#ifndef TOOLS_IMPORT_TFLITE_STORED_TENSOR_H_
#define TOOLS_IMPORT_TFLITE_STORED_TENSOR_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tflite_generated.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer::tflite_reader {

namespace schema = ::sparse_matmul::tflite_schema;

// A list that the file may leave out.
template <typename Number>
std::vector<int64_t> ListOf(const flatbuffers::Vector<Number>* list) {
  if (list == nullptr) return {};
  return {list->begin(), list->end()};
}

// None for any other type.
std::optional<IntegerType> IntegerTypeOf(schema::Type type);

// The scales and zero points of a tensor, if it is quantised.
struct Scales {
  std::vector<float> factors;
  std::vector<int64_t> zero_points;  // As many.
};
absl::StatusOr<Scales> ReadScales(const schema::Tensor& tensor);

// Dense, and with real numbers for quantised ones. `shape` is the tensor's, and
// within limits.
absl::StatusOr<Tensor> DecodeTensor(const schema::Tensor& tensor,
                                    const Shape& shape,
                                    absl::Span<const uint8_t> data);

}  // namespace sparse_matmul::internal::importer::tflite_reader

#endif  // TOOLS_IMPORT_TFLITE_STORED_TENSOR_H_
