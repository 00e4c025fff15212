// A model that sees one frame, and has no state ports, may be a stream that was
// exported on a single frame. Only its user knows.

#ifndef TOOLS_IMPORT_ONNX_ONE_FRAME_H_
#define TOOLS_IMPORT_ONNX_ONE_FRAME_H_

#include "absl/status/status.h"
#include "tools/import/onnx/attempt.h"

namespace sparse_matmul::internal::onnx_import {

// Fails if `attempt`, which has succeeded along `time`, forgets what a stream
// would keep and the user has not asked for that. The message gives the flags
// for both readings, having tried those that stream.
absl::Status CheckNothingIsForgotten(Trials& trials, const TimeAxes& time,
                                     const Attempt& attempt);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_ONE_FRAME_H_
