// Counts the bytes that gzip data inflates to, without making them.
//
// zlib takes time in proportion to its output, which may be a thousand times
// its input. Adding up the lengths of the matches takes time in proportion to
// the input. RFC 1951 and RFC 1952 define the formats.

#ifndef LAYERS_FILES_INFLATED_SIZE_H_
#define LAYERS_FILES_INFLATED_SIZE_H_

#include <cstdint>
#include <cstdio>
#include <optional>

namespace sparse_matmul::internal {

// The size of all the members in the rest of `file`, or some number over
// `enough` as soon as it passes that. Nothing if the data is not gzip, or is
// seen to be damaged. Only inflating it checks its distances and its CRC.
std::optional<uint64_t> InflatedSize(std::FILE* file, uint64_t enough);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILES_INFLATED_SIZE_H_
