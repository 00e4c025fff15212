// Writes ONNX's wire format. The numbers are those of the fields in onnx.proto.

#ifndef TESTS_TOOLS_IMPORT_ONNX_WIRE_H_
#define TESTS_TOOLS_IMPORT_ONNX_WIRE_H_

#include <cstdint>
#include <string>

#include "absl/types/span.h"

namespace sparse_matmul::internal::wire {

inline std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string Tag(int number, int type) {
  return Varint(8 * number + type);
}

inline std::string Integer(int number, int64_t value) {
  return Tag(number, 0) + Varint(value);
}

inline std::string Bytes(int number, const std::string& bytes) {
  return Tag(number, 2) + Varint(bytes.size()) + bytes;
}

inline std::string Raw(float value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

inline absl::Span<const uint8_t> SpanOf(const std::string& bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

}  // namespace sparse_matmul::internal::wire

#endif  // TESTS_TOOLS_IMPORT_ONNX_WIRE_H_
