// Parses JSON whose size is bounded first.

#ifndef TOOLS_IMPORT_PARSE_JSON_H_
#define TOOLS_IMPORT_PARSE_JSON_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "tools/import/json_size.h"

namespace sparse_matmul::internal {

inline absl::StatusOr<nlohmann::json> ParseJson(absl::Span<const uint8_t> text,
                                                int64_t most_items) {
  constexpr int kMostDepth = 64;
  if (const JsonSize size = MeasureJson(text);
      size.items > most_items || size.depth > kMostDepth)
    return Invalid("its JSON is past the limit of ", most_items,
                   " values, nested ", kMostDepth, " deep");
  try {
    return nlohmann::json::parse(text.begin(), text.end());
  } catch (const nlohmann::json::exception& error) {
    return Invalid("it is not valid JSON: ", absl::CHexEscape(error.what()));
  }
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_PARSE_JSON_H_
