// The data that a model is calibrated on.

#ifndef TOOLS_COMPRESS_CLIPS_H_
#define TOOLS_COMPRESS_CLIPS_H_

#include <cstdint>

#include "absl/types/span.h"

namespace sparse_matmul::internal {

struct Clips {
  absl::Span<const float> inputs;  // Those of one step after another.
  // The steps, in order, at which the model begins afresh.
  absl::Span<const int64_t> starts;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_CLIPS_H_
