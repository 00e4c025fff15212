// How a DebugPrint lies in a ring. RecordLine writes it, and FormatLine reads
// it.

#ifndef THREADING_LINE_RECORD_H_
#define THREADING_LINE_RECORD_H_

#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "sparse_matmul/internal/debug_value.h"

namespace sparse_matmul::internal {

// The format comes first, as text, and then each value. Each is this header,
// `rank` sizes of 64 bits, and its elements in C order, with no padding.
struct ValueHeader {
  uint32_t bytes;  // Of the sizes and the elements.
  DebugValue::Form form;
  DType type;
  uint16_t rank;  // Zero, unless it is a tensor.
};

// The text of a record of kind kLine.
std::string FormatLine(absl::Span<const char> record);

}  // namespace sparse_matmul::internal

#endif  // THREADING_LINE_RECORD_H_
