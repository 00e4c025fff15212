// Where a converted model may hold infinity and NaN on purpose.

#ifndef TOOLS_IMPORT_ONNX_NON_FINITE_H_
#define TOOLS_IMPORT_ONNX_NON_FINITE_H_

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::onnx_import {

// A constant NaN may be chosen or compared. In arithmetic it is a damaged
// weight, and is refused.
absl::Status CheckNanConstants(const Graph& graph);

// A stream reports any state that is not finite. Some are meant not to be, such
// as the history of a maximum that is padded with -infinity. This makes those
// store a finite stand-in, and read it back as what it stands for.
void KeepStatesFinite(Graph& graph);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_NON_FINITE_H_
