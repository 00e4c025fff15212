// Turns an amplifier model into a float32 graph that takes one sample a step:
// a .nam file, or the JSON of RTNeural, AIDA-X or GuitarML.

#ifndef TOOLS_IMPORT_AMPS_IMPORT_AMP_H_
#define TOOLS_IMPORT_AMPS_IMPORT_AMP_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/convert_source.h"

namespace sparse_matmul::internal {

// Whether `file` starts as a JSON object, as all of those do.
bool LooksLikeAmp(absl::Span<const uint8_t> file);

absl::Status CheckQuality(std::optional<double> quality);

// `quality`, from 0 to 1, picks among the sizes that a file offers. Without it
// the result is the largest.
absl::StatusOr<importer::ConvertedModel> ImportAmp(
    absl::Span<const uint8_t> file, std::optional<double> quality);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_AMPS_IMPORT_AMP_H_
