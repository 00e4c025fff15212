// Nearest and linear interpolation, one axis at a time.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_RESIZE_H_
#define TOOLS_IMPORT_FRONT_LAYERS_RESIZE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

struct ResizeOptions {
  // Where in the input an element of the result lies.
  enum class Coordinates {
    kHalfPixel,
    kPyTorchHalfPixel,  // The same, but a lone element lies at 0.
    kAlignCorners,
    kAsymmetric,
  };

  // Which of two elements is the nearest.
  enum class Rounding {
    kHalfDown,
    kHalfUp,
    kDown,
    kUp,
    kUpIfShrinking,  // And otherwise down.
  };

  bool linear = false;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Rounding rounding = Rounding::kHalfDown;

  std::vector<int> axes;
  // One of these has an entry for each of `axes`, and the other is empty.
  Elements scales;
  Elements sizes;
};

absl::StatusOr<Tensor> Resize(const Context& context, Tensor x,
                              const ResizeOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_RESIZE_H_
