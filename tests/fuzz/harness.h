// What the fuzz targets share.

#ifndef TESTS_FUZZ_HARNESS_H_
#define TESTS_FUZZ_HARNESS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"

// libFuzzer's names.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
}
// NOLINTEND(readability-identifier-naming)

namespace sparse_matmul::internal {

// One input stands for several files and flags, with this between them.
inline constexpr absl::string_view kPartSeparator = "\n--part--\n";

// At least `count` parts, of which the missing ones are empty. Each has a heap
// block of its own size, so that a read past its end is caught.
using Bytes = std::vector<uint8_t>;
std::vector<Bytes> SplitParts(const uint8_t* data, size_t size, size_t count);

std::string TextOf(absl::Span<const uint8_t> bytes);
Bytes BytesOf(absl::string_view text);

// A path in a folder that lasts as long as the process.
std::string ScratchPath(absl::string_view name);
// Returns the path.
std::string WriteScratch(absl::string_view name,
                         absl::Span<const uint8_t> bytes);

// Aborts, which libFuzzer reports as a finding, unless `status` is OK.
void RequireOk(const absl::Status& status);

// Whether a sanitized build can plan and run a valid graph in milliseconds.
bool IsQuickToRun(const Graph& graph);

// Finite inputs of both signs.
std::vector<float> TestSignal(size_t size);

}  // namespace sparse_matmul::internal

#endif  // TESTS_FUZZ_HARNESS_H_
