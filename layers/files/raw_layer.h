// Reads a layer stored as Lyra stores one: bare little-endian arrays, with as
// many rows as the bias has values.

#ifndef LAYERS_FILES_RAW_LAYER_H_
#define LAYERS_FILES_RAW_LAYER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

struct RawLayer {
  int rows = 0;
  int cols = 0;
  ElementType type = ElementType::kFloat32;  // kFloat32 or kFixed16.
  // Row-major elements of `type`. Those that the mask drops may hold anything.
  std::vector<uint8_t> weights;
  std::vector<uint8_t> mask;  // 1 for each weight that is kept, otherwise 0.
  std::vector<float> bias;
};

// Paths. Those that end in ".gz" are inflated.
struct RawLayerFiles {
  std::string weights;
  std::string mask;
  std::string bias;
};

// PREFIXweights.raw, PREFIXmask.raw and PREFIXbias.raw, each with or without
// ".gz". An error says what was looked for.
absl::StatusOr<RawLayerFiles> FindRawLayerFiles(const std::string& prefix);

// Sizes that disagree and numbers that are not finite are errors, which name
// the file.
absl::StatusOr<RawLayer> ReadRawLayerFiles(const RawLayerFiles& files,
                                           ElementType disk_type);

// Reads PREFIXbias.raw, PREFIXmask.raw and either PREFIXweights.raw or, for
// kFixed16, PREFIXfixed16_weights.raw. `prefix` includes the folder, and
// `zipped` adds ".gz" to each name.
absl::StatusOr<RawLayer> ReadRawLayer(const std::string& prefix, bool zipped,
                                      ElementType disk_type);

// The weights of a float32 layer, with zeros for those that its mask drops.
std::vector<float> KeptWeights(const RawLayer& layer);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILES_RAW_LAYER_H_
