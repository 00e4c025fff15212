// Writes a model file as source code, for apps with no file system.

#ifndef TOOLS_CLI_C_ARRAY_H_
#define TOOLS_CLI_C_ARRAY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"

namespace sparse_matmul::internal {

// The array for a source file at `path`: the letters and digits of its stem,
// then "_smm". It is never a keyword or a reserved identifier.
std::string CArrayName(const std::string& path);

// Source that is both C99 and C++. It defines `name` and `name`_size, with C
// linkage. `model` is not empty.
std::vector<uint8_t> CArraySource(const std::string& name,
                                  absl::Span<const uint8_t> model);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_C_ARRAY_H_
