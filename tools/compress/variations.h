// Stand-ins for other recordings, made from the one that there is.
//
// One recording has one loudness, one spectrum and one background, and a model
// that is fitted to it leans on all three. Each variation changes some of them,
// in the way that suits the kind of each input.

#ifndef TOOLS_COMPRESS_VARIATIONS_H_
#define TOOLS_COMPRESS_VARIATIONS_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "layers/model/precision/test_signals.h"

namespace sparse_matmul::internal {

// Each has `length` steps, made from excerpts of those of `inputs` that are
// listed in `steps`. The results are the same on every machine.
std::vector<Signal> MakeVariations(const Graph& graph,
                                   absl::Span<const float> inputs,
                                   absl::Span<const int64_t> steps,
                                   int64_t length);

// All of `steps` in turn, muffled and at two quiet levels. A recurrent model
// may take that long to drift.
std::vector<Signal> MakeLongVariations(const Graph& graph,
                                       absl::Span<const float> inputs,
                                       absl::Span<const int64_t> steps);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_VARIATIONS_H_
