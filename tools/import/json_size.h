// Measures JSON text, which may take dozens of times as much memory once it is
// parsed.

#ifndef TOOLS_IMPORT_JSON_SIZE_H_
#define TOOLS_IMPORT_JSON_SIZE_H_

#include <cstdint>

#include "absl/types/span.h"

namespace sparse_matmul::internal {

struct JsonSize {
  int64_t items = 0;  // Values and containers, give or take.
  int64_t depth = 0;
};

JsonSize MeasureJson(absl::Span<const uint8_t> text);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_JSON_SIZE_H_
